"""Reading JSON text, and changing single values in it while all else stays as it was spelled."""

import json
import re
from functools import partial
from typing import NamedTuple

from graphmend.graph_schema.errors import InputError
from graphmend.loaders.limits import MOST_NESTING, check_nesting
from graphmend.loaders.values import SpelledNumber

JsonPath = tuple[str | int, ...]
"""The index of a document, then keys and indices within it."""

_DECODER = json.JSONDecoder()
EXACT_DECODER = json.JSONDecoder(parse_float=SpelledNumber)
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_GAP = re.compile(r"[\s,:]*")


def to_json(value: object, *, ascii_only: bool = False) -> str:
    """As `json.dumps` does it, but a number keeps its spelling."""
    if isinstance(value, SpelledNumber):
        return value if _NUMBER.fullmatch(value) else json.dumps(float(value))
    inner = partial(to_json, ascii_only=ascii_only)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inner(key)}: {inner(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list) and not {SpelledNumber, list, dict}.isdisjoint(map(type, value)):
        return "[" + ", ".join(item if type(item) is SpelledNumber else inner(item) for item in value) + "]"
    return json.dumps(value, ensure_ascii=ascii_only)


class _Member(NamedTuple):
    start: int
    """Where its key starts, if it has one."""
    value_start: int
    end: int


class JsonText:
    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text
        self._members: dict[JsonPath, dict[str | int, _Member]] = {}
        self._replaced: dict[JsonPath, object] = {}
        self._added: dict[JsonPath, dict[str, object]] = {}
        self._deleted: dict[JsonPath, set[str | int]] = {}
        self._appended: list[tuple[int, int, str]] = []

    def documents(self, *, exact_numbers: bool) -> list[object]:
        """One document, or one on each line."""
        decoder = EXACT_DECODER if exact_numbers else _DECODER
        documents: list[object] = []
        position = self._skip(0)
        self._members[()] = {}
        try:
            while position < len(self._text):
                document, end = decoder.raw_decode(self._text, position)
                self._members[()][len(documents)] = _Member(position, position, end)
                documents.append(document)
                position = self._skip(end)
        except RecursionError:
            check_nesting(self._name, MOST_NESTING + 1)
        except ValueError as error:
            raise InputError(f"{self._name} is not valid JSON ({error}). Correct it there.") from error
        return documents

    def put(self, path: JsonPath, value: object) -> None:
        """Objects that are null or absent on the way are made."""
        depth = 1
        while depth < len(path) and self._opens(path[:depth]) and path[depth] in self._inside(path[:depth]):
            depth += 1
        found, rest = path[:depth], [str(key) for key in path[depth:]]
        old = self._text[self._member(found).value_start : self._member(found).end]
        if (old[0] == "{" and not rest) or (rest and old[0] != "{" and old not in ("null", "[]")):
            raise InputError(
                f"{self._name}: {'.'.join(map(str, path[1:]))} cannot be filled, since it is an object in some records "
                "and a value in others. Give it one form, or name it with --leave."
            )
        if not rest:
            self._replaced[found] = value
            return
        target = self._added.setdefault(found, {})
        for key in rest[:-1]:
            inner = target.setdefault(key, {})
            assert isinstance(inner, dict)
            target = inner
        target[rest[-1]] = value

    def extend(self, path: JsonPath, items: list[object]) -> None:
        """New items follow the last of a list, or the last document, set off as that is from the one before."""
        *above, key = path or (None,)
        if path and not (key in self._inside(tuple(above)) and self._opens(path) and self._inside(path)):
            return self.put(path, items)
        old = list(self._inside(path).values())
        gap = self._text[old[-2].end : old[-1].start] if len(old) > 1 else ", " if path else "\n"
        return self._appended.append((old[-1].end, old[-1].end, "".join(gap + self._spell(item) for item in items)))

    def delete(self, path: JsonPath) -> None:
        self._deleted.setdefault(path[:-1], set()).add(path[-1])

    def edited(self) -> str:
        changes = [(*self._member(path)[1:], self._spell(value)) for path, value in self._replaced.items()]
        changes += [self._addition(path, members) for path, members in self._added.items()]
        changes += [cut for path, indices in self._deleted.items() for cut in self._cuts(path, indices)]
        pieces, position = [], 0
        for start, end, new in sorted(changes + self._appended):
            if start >= position:  # or else it lies in a record that is deleted
                pieces += [self._text[position:start], new]
                position = end
        return "".join(pieces) + self._text[position:]

    def _addition(self, path: JsonPath, new: dict[str, object]) -> tuple[int, int, str]:
        """New members follow the last one, set off as that is from the one before."""
        old = sorted(self._inside(path).values()) if self._text[self._member(path).value_start] == "{" else []
        if not old:
            return self._member(path).value_start, self._member(path).end, self._spell(new)
        last = old[-1]
        gap = self._text[old[-2].end : last.start] if len(old) > 1 else ", "
        colon = self._text[last.start : last.value_start].rpartition('"')[2]
        return last.end, last.end, "".join(gap + self._spell(k) + colon + self._spell(v) for k, v in new.items())

    def _cuts(self, path: JsonPath, indices: set[str | int]) -> list[tuple[int, int, str]]:
        """An item goes with the comma after it, and the last ones with the comma before them."""
        items = list(self._inside(path).values())
        kept = max((index for index in range(len(items)) if index not in indices), default=-1)
        cuts = [(items[i].start, items[i + 1].start, "") for i in range(kept) if i in indices]
        return [*cuts, (items[kept].end if kept >= 0 else items[0].start, items[-1].end, "")]

    def _spell(self, value: object) -> str:
        return to_json(value, ascii_only=self._text.isascii())

    def _member(self, path: JsonPath) -> _Member:
        return self._inside(path[:-1])[path[-1]]

    def _opens(self, path: JsonPath) -> bool:
        return self._text[self._member(path).value_start] in "{["

    def _inside(self, path: JsonPath) -> dict[str | int, _Member]:
        if path not in self._members:
            outer, members = self._member(path), self._members.setdefault(path, {})
            start = self._skip(outer.value_start + 1)
            while start < outer.end - 1:
                key, value_start = len(members), start
                if self._text[outer.value_start] == "{":
                    key, key_end = _DECODER.raw_decode(self._text, start)
                    value_start = self._skip(key_end)
                members[key] = _Member(start, value_start, _DECODER.raw_decode(self._text, value_start)[1])
                start = self._skip(members[key].end)
        return self._members[path]

    def _skip(self, position: int) -> int:
        gap = _GAP.match(self._text, position)
        return gap.end() if gap else position
