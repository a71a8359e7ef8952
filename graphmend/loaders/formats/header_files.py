"""Pairing the header files of a `neo4j-admin` import with the files that hold their rows.

The import command names the pairs, and the files do not. So their names tell, and failing that their shape.
"""

import re
from dataclasses import dataclass
from pathlib import PurePath

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.profile import words_of
from graphmend.loaders.formats import Part
from graphmend.loaders.formats.delimited import HEAD_BYTES, Delimited
from graphmend.loaders.formats.neo4j_import import ImportFile
from graphmend.loaders.names import stems

FILE_WORDS = frozenset({"head", "hdr", "data", "part", "chunk", "content", "body", "rows"})
"""In a file's name these say, as `header` and numbers do, which piece of a table it is."""


@dataclass(frozen=True, eq=False)
class _Pair:
    header_part: Part
    header: ImportFile
    part: Part
    text: Delimited

    @property
    def _first_record(self) -> list[str]:
        text = self.text.laid_out(self.header.text.delimiter, has_names=False)
        return [cell.strip() for cell in text.first_record(self.part.name, self.part.content)]

    @property
    def repeats_names(self) -> bool:
        return self._first_record == [column.name for column in self.header.columns]

    @property
    def fits(self) -> bool:
        return len(self._first_record) == len(self.header.columns)

    @property
    def shares_name(self) -> bool:
        subject = _subject(self.part.name)
        return subject == _subject(self.header_part.name) and (bool(subject) or self.fits)

    @property
    def extends_name(self) -> bool:
        """As `towns_europe.csv` does that of `towns_header.csv`."""
        return set() < set(_subject(self.header_part.name)) < set(_subject(self.part.name)) and self.fits

    @property
    def nearness(self) -> tuple[bool, int]:
        header, rows = PurePath(self.header_part.name), PurePath(self.part.name)
        return header.parent == rows.parent, len(set(words_of(header.stem)) & set(words_of(rows.stem)))

    def file(self) -> ImportFile:
        text = self.text.laid_out(self.header.text.delimiter, has_names=self.repeats_names)
        return ImportFile(text, self.header.columns, [])


def with_header_files(
    parts: list[Part], files: dict[int, ImportFile], others: dict[int, Delimited]
) -> dict[int, ImportFile]:
    """Those of the `others` whose header is among the `files`. All go by their index in `parts`."""
    headers = {index: file for index, file in files.items() if others and _is_header_file(parts[index], file)}
    pairs = {
        other: [_Pair(parts[index], file, parts[other], text) for index, file in headers.items()]
        for other, text in others.items()
    }
    chosen = {}
    for other, candidates in pairs.items():
        if named := [pair for pair in candidates if pair.shares_name]:
            chosen[other] = max(named, key=lambda pair: pair.nearness)
    taken = {pair.header_part.name for pair in chosen.values()}
    for other in sorted(pairs.keys() - chosen.keys()):
        if pair := _by_shape(pairs[other], taken):
            chosen[other] = pair
    return {other: pair.file() for other, pair in chosen.items()}


def _by_shape(pairs: list[_Pair], taken: set[str]) -> _Pair | None:
    """A file of words alone seems to have a header even if it has none. So it needs a free header of a like name."""
    free = [pair for pair in pairs if pair.header_part.name not in taken]
    related = [pair for pair in pairs if pair.extends_name and (pair in free or not pair.text.header.has_names)]
    if related:
        return max(related, key=lambda pair: pair.nearness)
    fitting = [pair for pair in free if pair.repeats_names or (pair.fits and not pair.text.header.has_names)]
    if len(fitting) > 1:
        raise InputError(
            f"The header of {fitting[0].part.name} may be {' or '.join(pair.header_part.name for pair in fitting)}. "
            "Name them alike, as in shops.csv and shops_header.csv."
        )
    return next(iter(fitting), None)


def _is_header_file(part: Part, file: ImportFile) -> bool:
    if "header" in PurePath(part.name).stem.lower():
        return True
    return len(part.content) < HEAD_BYTES and not len(file.text.read(part.name, part.content)[0].rows)


def _subject(name: str) -> list[str]:
    """What a file is about.

    >>> _subject("header_shop.csv"), _subject("Shops-part001.csv")
    (['shop'], ['shop'])
    """
    words = words_of(re.sub(r"(?i)\d+|headers?", " ", PurePath(name).stem))
    return stems(" ".join(word for word in words if word not in FILE_WORDS))
