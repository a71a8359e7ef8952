"""Finding each table and column of an earlier load again, under its name or under another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import ROW, Link, Schema, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.loaders.changes.rows import agree_beyond_chance, match_rows
from graphmend.loaders.changes.values import NewKeys, comparable, converted
from graphmend.loaders.dataset import Dataset
from graphmend.loaders.inference.declarations import nesting_links
from graphmend.loaders.sources import SourceTable

RELATED_SHARE = 0.1
"""Of the elements of the smaller input. Two inputs with fewer in common are not versions of one another."""


@dataclass(frozen=True)
class TableMatch:
    old: SourceTable
    new: SourceTable
    columns: dict[str, str]
    """The new name of each old column that is still there."""
    positions: Positions
    """For each old row, where it is among the new ones."""
    edited: int = 0

    @property
    def label(self) -> str:
        return self.new.layout.label

    @cached_property
    def pairs(self) -> tuple[Positions, Positions]:
        """The old and the new position of each element that is still there."""
        kept = np.flatnonzero(self.positions >= 0)
        return kept, self.positions[kept]

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The same as rows of the files: `was` and `row`."""
        return pl.DataFrame({"was": self.old.raw.rows[self.pairs[0]], "row": self.new.raw.rows[self.pairs[1]]})

    def with_table(self, new: SourceTable) -> "TableMatch":
        return replace(self, new=new)

    def follow(self, old_positions: Positions) -> Positions:
        return np.append(self.positions, -1)[old_positions]


Matches = dict[str, TableMatch]
"""By the old label."""


def match_tables(old: Dataset, new: Dataset) -> Matches:
    matches: Matches = {}
    unclaimed = [label for label in new.tables if label not in old.tables]
    for label in _parents_first(old.graph.schema):
        if label in new.tables:
            found = _match(old, new, label, label, matches)
        else:
            options = filter(None, (_match(old, new, label, other, matches) for other in unclaimed))
            found = max(filter(_is_mostly_found, options), key=lambda match: len(match.rows), default=None)
        if found:
            matches[label] = found
            unclaimed = [other for other in unclaimed if other != found.label]
    return matches


def are_related(old: Dataset, new: Dataset, matches: Matches) -> bool:
    fewest = min(sum(map(len, dataset.graph.frames.values())) for dataset in (old, new))
    return sum(len(match.rows) for match in matches.values()) >= RELATED_SHARE * fewest


def same_link(link: Link, matches: Matches, among: Schema) -> Link | None:
    """What a foreign key of the earlier load is now."""
    if link.source not in matches or link.target not in matches:
        return None
    source, target = matches[link.source], matches[link.target]
    columns = tuple(map(source.columns.get, link.columns)), tuple(map(target.columns.get, link.target_columns))
    wanted = (source.label, target.label, *columns)
    return next(
        (to for to in among.foreign_keys if (to.source, to.target, to.columns, to.target_columns) == wanted), None
    )


def changed_keys(schema: Schema, matches: Matches, label: str, name: str) -> NewKeys:
    """If the column is a foreign key: as text, what each element that it can name is called now, where that differs.

    The key of an element that is gone gives None if it names another by now.
    """
    for link in schema.foreign_keys:
        if link.source == label and link.columns == (name,) and (target := matches.get(link.target)):
            if (key := target.columns.get(link.target_columns[0])) is None:
                continue
            old, now = target.old.frame()[link.target_columns[0]], target.new.frame()[key]
            keys = pl.DataFrame(
                {
                    "text": to_text(old),
                    "was": to_text(converted(old, target.old, target.new, key)),
                    "now": to_text(now).extend_constant(None, 1)[target.positions],
                }
            ).unique("text", keep="first")
            is_taken = pl.col("now").is_null() & pl.col("was").is_in(to_text(now).implode())
            return dict(keys.filter((pl.col("was") != pl.col("now")) | is_taken).select("text", "now").rows())
    return {}


def _parents_first(schema: Schema) -> list[str]:
    """Links may form a circle, and one of them then comes before its target."""
    order: dict[str, None] = {}
    waiting = sorted(schema.tables, key=lambda label: bool(schema.tables[label].relationship))
    while waiting:
        ready = [a for a in waiting if all(link.target in (a, *order) for link in schema.links_from(a))]
        order |= dict.fromkeys(ready or waiting[:1])
        waiting = [label for label in waiting if label not in order]
    return list(order)


def _is_mostly_found(match: TableMatch) -> bool:
    return 2 * len(match.rows) > min(len(match.old.raw.rows), len(match.new.raw.rows))


def _match(old: Dataset, new: Dataset, old_label: str, label: str, matches: Matches) -> TableMatch | None:
    before, after = old.graph.schema.tables[old_label], new.graph.schema.tables[label]
    types = [table.relationship and table.relationship.type for table in (before, after)]
    if types[0] != types[1] or [_label_now(e.target, matches) for e in before.ends] != [e.target for e in after.ends]:
        return None
    was, now = old.tables[old_label], new.tables[label]
    named = {name: name for name in before.properties if name in after.properties}
    is_mostly_named = 2 * len(named) >= min(len(before.properties), len(after.properties))
    columns = named if is_mostly_named else named | _sharing_values(was, now, named)
    # A nested record's number is only its place in the file.
    places = {link.target_columns[0] for link in nesting_links(old.tables) if link.target == old_label}
    new_keys = {name: changed_keys(old.graph.schema, matches, old_label, name) for name in before.properties}
    compared = [name for name in columns if name not in places] or list(columns)
    sides = {name: comparable(was, name, now, columns[name], new_keys[name]) for name in compared}
    for end, new_end in zip(before.ends, after.ends, strict=True):
        nodes = matches[end.target].follow(old.graph.parents[end]), new.graph.parents[new_end]
        sides[f"{ROW}{end.type}"] = pl.Series(nodes[0]), pl.Series(nodes[1])
    contents, ends = list(sides), [f"{ROW}{end.type}" for end in before.ends]
    old_names = {name: old_name for old_name, name in columns.items()}
    keys = [list(before.key), [old_names.get(name, "") for name in after.key], ends]
    if was.raw.ids is not None and now.raw.ids is not None:
        sides[ROW] = was.raw.ids.cast(pl.String), now.raw.ids.cast(pl.String)
        keys.append([ROW])
    if not sides:
        return None
    is_same_file = (was.part.content, was.raw.name) == (now.part.content, now.raw.name)
    if is_same_file and was.raw.rows.equals(now.raw.rows) and not ends:  # however it is read now
        positions = np.arange(len(was.raw.rows))
    else:
        positions = _match_rows(sides, keys, ends)
    match = TableMatch(was, now, named, positions)
    is_edited = np.zeros(len(match.rows), bool)
    for a, b in (sides[name] for name in contents):
        is_edited |= a[match.pairs[0]].ne_missing(b[match.pairs[1]]).to_numpy()
    return replace(match, columns=named | _renamed(match, new_keys), edited=int(is_edited.sum()))


def _label_now(old_label: str, matches: Matches) -> str | None:
    return matches[old_label].label if old_label in matches else None


def _match_rows(sides: dict[str, tuple[pl.Series, pl.Series]], keys: list[list[str]], ends: list[str]) -> Positions:
    plain = {name: f"c{index}" for index, name in enumerate(sides)}  # polars would read some names as patterns
    old, new = (pl.DataFrame({plain[name]: pair[side] for name, pair in sides.items()}) for side in (0, 1))
    usable = dict.fromkeys(tuple(plain[name] for name in key) for key in keys if key and {*key} <= plain.keys())
    return match_rows(old, new, list(map(list, usable)), [plain[name] for name in ends])


def _unnamed_pairs(old: SourceTable, new: SourceTable, named: dict[str, str]) -> list[tuple[str, str]]:
    """The columns that may have been renamed: those that stand in the same place first, and then all of one type."""
    was, now = ([name for name in table.layout.spellings if name not in named] for table in (old, new))
    in_place = list(zip(was, now, strict=False))
    types = old.table.properties, new.table.properties
    return in_place + [(a, b) for a in was for b in now if types[0][a] == types[1][b] and (a, b) not in in_place]


def _sharing_values(old: SourceTable, new: SourceTable, named: dict[str, str]) -> dict[str, str]:
    """A first guess at new names, for when too few are left to match the rows by."""
    found: dict[str, str] = {}
    for old_name, name in _unnamed_pairs(old, new, named):
        if old_name not in found and name not in found.values():
            was, now = (values.drop_nulls().unique() for values in comparable(old, old_name, new, name))
            if 2 * was.is_in(now.implode()).sum() > min(len(was), len(now)):
                found[old_name] = name
    return found


def _renamed(match: TableMatch, new_keys: dict[str, NewKeys]) -> dict[str, str]:
    found: dict[str, str] = {}
    for old_name, name in _unnamed_pairs(match.old, match.new, match.columns):
        if old_name not in found and name not in found.values():
            was, now = comparable(match.old, old_name, match.new, name, new_keys[old_name])
            was, now = was[match.pairs[0]], now[match.pairs[1]]
            if agree_beyond_chance(was, now) or (len(was) and not was.count() and not now.count()):
                found[old_name] = name
    return found
