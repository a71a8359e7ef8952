"""Added labels and members of lists. A node's list is read, changed here, and written whole."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from graphmend.graph_schema.model.schema import INFERRED, ValueType
from graphmend.graph_schema.store.links.writer import LinkWriter, Nodes


@dataclass
class Held:
    items: Any
    marks: list[str]
    """The node's `_inferred`: `tags:sale` for a member, `:Person` for a label, and `tags` if the list itself is new."""


class Members(LinkWriter):
    """`name` starts the marks, and `column` holds the list."""

    def __init__(self, start: Nodes, name: str, column: str, value_type: ValueType) -> None:
        super().__init__(start)
        self._name, self._type = name, value_type
        self._items, self._marks = f"n.{self.store.dialect.name(column)}", f"n.{INFERRED}"

    def ours(self, links: pl.DataFrame) -> pl.DataFrame:
        return self._visit(links, lambda held, item, mark: mark in held.marks and _has(held, item))[0]

    def disown(self, links: pl.DataFrame) -> None:
        def unmark(held: Held, item: object, mark: str) -> bool:
            was, held.marks = held.marks, [other for other in held.marks if other != mark]
            if not any(other.startswith(f"{self._name}:") for other in held.marks):
                held.marks = [other for other in held.marks if other != self._name]
            return held.marks != was

        links, lists = self._visit(links, unmark)
        self._set(self._marks, {place: lists[place].marks or None for place in links["place"]}, pl.List(pl.String))

    def _add(self, links: pl.DataFrame) -> pl.DataFrame:
        def append(held: Held, item: object, mark: str) -> bool:
            if not isinstance(held.items, list | None) or any(type(old) is not type(item) for old in held.items or ()):
                return False  # the owner keeps something else there
            if lacks := not _has(held, item):
                held.marks = [
                    *dict.fromkeys([*held.marks, *[self._name] * (held.items is None and bool(self._name)), mark])
                ]
                held.items = [*(held.items or ()), item]
            return lacks

        links, lists = self._visit(links, append)
        self._write(links, lists, is_added=True)
        self._set(self._marks, {place: lists[place].marks for place in links["place"]}, pl.List(pl.String))
        return links

    def _remove(self, links: pl.DataFrame) -> None:
        def drop(held: Held, item: object, mark: str) -> bool:
            held.items.remove(item)
            held.items = held.items or (None if self._name in held.marks or not self._name else [])
            return True

        self._write(*self._visit(links, drop), is_added=False)
        self.disown(links)

    def _write(self, links: pl.DataFrame, lists: dict[Any, Held], *, is_added: bool) -> None:
        self._set(self._items, {place: lists[place].items for place in links["place"]}, pl.List(self._type.dtype))

    def _visit(
        self, links: pl.DataFrame, visit: Callable[[Held, Any, str], bool]
    ) -> tuple[pl.DataFrame, dict[Any, Held]]:
        """The links for which `visit` is true, and the lists as it left them."""
        statement = f"{self.start.match()} RETURN place, {self._items}, {self._marks}"
        found = self.store.each(links.select("place").drop_nulls().unique(), statement)
        lists = {place: Held(items, marks or []) for place, items, marks in found}
        cases = zip(links["place"], self._type.from_text(links["value"]), links["value"], strict=True)
        kept = [place in lists and visit(lists[place], item, f"{self._name}:{text}") for place, item, text in cases]
        return links.filter(pl.Series(kept, dtype=pl.Boolean)), lists

    def _set(self, stored: str, values: dict[Any, Any], dtype: pl.DataType) -> None:
        """Nulls go apart, since Ladybug mixes up a column of lists that has some."""
        if values:
            rows = pl.DataFrame({"place": list(values), "value": pl.Series(list(values.values()), dtype=dtype)})
            self.store.each(rows.drop_nulls(), f"{self.start.match()} SET {stored} = value")
            cleared = rows.filter(pl.col("value").is_null()).select("place")
            self.store.each(cleared, f"{self.start.match()} SET {stored} = NULL")


class Labels(Members):
    """As Neo4j has them."""

    def __init__(self, start: Nodes) -> None:
        super().__init__(start, "", "labels", ValueType.TEXT)
        self._items = "labels(n)"

    def _write(self, links: pl.DataFrame, lists: dict[Any, Held], *, is_added: bool) -> None:
        for (label,), part in links.group_by("value", maintain_order=True):
            change = f"{'SET' if is_added else 'REMOVE'} n:{self.store.dialect.name(label)}"
            self.store.each(part.select("place"), f"{self.start.match()} {change}")


class MembersInText(Members):
    """A loaded table has a list as JSON in a cell of text, and no column for marks. Only the journal knows ours."""

    def __init__(self, start: Nodes, name: str) -> None:
        super().__init__(start, name, name, ValueType.TEXT)
        self._marks = "NULL"

    def ours(self, links: pl.DataFrame) -> pl.DataFrame:
        return self._visit(links, lambda held, text, _: _in_text(held.items, text) is not None)[0]

    def disown(self, links: pl.DataFrame) -> None:
        """There is no mark."""

    def _add(self, links: pl.DataFrame) -> pl.DataFrame:
        sample = self.store.run(
            f"MATCH {self.start.pattern('n')} WHERE {self._items} =~ '.*[^\\\\[ ] *\\\\]' RETURN {self._items} LIMIT 1"
        )
        is_quoted = not sample or '"' in sample[0][0]

        def append(held: Held, text: str, _: str) -> bool:
            if not (held.items or "").endswith("]") or _in_text(held.items, text):
                return False
            comma = "" if not held.items[1:-1].strip() else ", " if re.search(r'["\d], ', held.items) else ","
            held.items = f"{held.items[:-1]}{comma}{json.dumps(text, ensure_ascii=False) if is_quoted else text}]"
            return True

        links, lists = self._visit(links, append)
        self._set(self._items, {place: lists[place].items for place in links["place"]}, pl.String())
        return links

    def _remove(self, links: pl.DataFrame) -> None:
        def drop(held: Held, text: str, _: str) -> bool:
            if found := _in_text(held.items, text):
                rest = held.items[found.end() :]
                held.items = held.items[: found.start()] + (rest if found["comma"] else rest.lstrip(", "))
            return True

        links, lists = self._visit(links, drop)
        self._set(self._items, {place: lists[place].items for place in links["place"]}, pl.String())


def _has(held: Held, item: object) -> bool:
    return isinstance(held.items, list) and item in held.items


def _in_text(listed: str | None, text: str) -> re.Match[str] | None:
    """Where a member stands in a list that is spelled as JSON, with the comma before it."""
    members = re.finditer(r'(?P<comma>, *)?(?P<item>"(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"|-?\d+)', listed or "")
    return next((found for found in members if str(json.loads(found["item"], strict=False)) == text), None)
