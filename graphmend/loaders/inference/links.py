"""Finding foreign keys from values and names.

Matching text is evidence enough. Small integers match by chance, so they need a name that agrees too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from graphmend.graph_schema.model.profile import is_code_name, words_of
from graphmend.graph_schema.model.schema import Link
from graphmend.graph_schema.model.snapshot import Positions, look_up, resolve
from graphmend.loaders.inference.keys import KeyColumn
from graphmend.loaders.names import stems

HIERARCHY_WORDS = frozenset({"parent", "manager", "mgr", "boss", "supervisor", "reports", "previous", "next"})
FOUND_WITH_NAME, FOUND_WITHOUT_NAME = 0.5, 0.8
"""The share of a column's values that the key must hold."""


@dataclass(frozen=True)
class _Candidate:
    child: KeyColumn
    parent: KeyColumn

    @cached_property
    def found(self) -> float:
        sample = self.child.sample
        if self.child.is_integer == self.parent.is_integer and self.parent.few_values is not None:
            return len(self.parent.few_values.intersection(sample.to_list())) / len(sample)
        return float((look_up(sample.to_frame(), self.parent.distinct.to_frame()) >= 0).mean())

    @cached_property
    def targets(self) -> Positions:
        return look_up(self.child.values.to_frame(), self.parent.values.to_frame())

    @cached_property
    def name_merit(self) -> int:
        child, parent = self.child, self.parent
        own, key, table = stems(child.name), stems(parent.name), stems(parent.label)
        if child.is_named_after_table or (child.is_unique and not own):
            return 0  # it is this table's own key
        if parent.is_integer and not parent.key_merit:
            return 0
        if key and own[-len(key) :] == key and is_code_name(child.name) == is_code_name(parent.name):
            return 3 if own == key else 2
        if parent.key_merit >= 2 and table and own[-len(table) :] == table:
            return 2 if own == table or is_code_name(child.name) else 0
        is_hierarchy = child.label == parent.label and HIERARCHY_WORDS.intersection(words_of(child.name))
        return 1 if is_hierarchy and parent.key_merit >= 2 else 0

    @property
    def holds(self) -> bool:
        child, parent = self.child, self.parent
        if child.is_nearly_a_key and child.label != parent.label and not self._extends_parent:
            return False
        if self.name_merit:
            fits = self.found >= (FOUND_WITH_NAME if self.name_merit > 1 else 1)
        else:
            is_telling = not (child.is_integer or parent.is_integer) and len(child.distinct) >= 3
            fits = is_telling and self.found >= FOUND_WITHOUT_NAME
        return fits and not self._points_at_own_row

    @property
    def merit(self) -> tuple[float, ...]:
        return self.name_merit, self.parent.key_merit, self.found, -len(self.parent.distinct)

    @property
    def _extends_parent(self) -> bool:
        """Of two tables that hold the same keys once each, only one points at the other."""

        def standing(column: KeyColumn) -> tuple[bool, int, str]:
            return column.key_merit >= 2, len(column.distinct), column.label

        counts_rows = self.child.is_integer and self.parent.key_merit < 2
        return not counts_rows and standing(self.child) < standing(self.parent)

    @property
    def _points_at_own_row(self) -> bool:
        is_own = self.child.label == self.parent.label
        return is_own and (self.targets == np.arange(len(self.targets))).sum() > (self.targets >= 0).sum() / 2

    def repeats(self, other: "_Candidate") -> bool:
        """A copy of the parent's name beside its id is no second link."""
        same_tables = (self.child.label, self.parent.label) == (other.child.label, other.parent.label)
        if not same_tables or self.parent is other.parent:
            return False
        both = (self.targets >= 0) & (other.targets >= 0)
        return bool(both.any() and (self.targets == other.targets)[both].mean() > 0.9)


def infer_links(columns: list[KeyColumn], open_labels: set[str]) -> list[Link]:
    """Find the one-column links from the tables in `open_labels`. Their types are left to be named."""
    keys = [column for column in columns if column.is_nearly_a_key and (column.is_unique or column.key_merit >= 2)]
    children = [column for column in columns if column.label in open_labels]
    best = []
    for child in children:
        candidates = (_Candidate(child, parent) for parent in keys if parent is not child)
        best += sorted((c for c in candidates if c.holds), key=lambda c: c.merit)[-1:]
    kept: list[_Candidate] = []
    for candidate in sorted(best, key=lambda c: (c.parent.key_merit, c.merit), reverse=True):
        if not any(map(candidate.repeats, kept)):
            kept.append(candidate)
    kept += _links_to_lone_tables(children, keys, kept)
    place = {id(column): index for index, column in enumerate(columns)}
    kept.sort(key=lambda candidate: place[id(candidate.child)])
    return [Link(c.child.label, "", c.parent.label, (c.child.name,), (c.parent.name,)) for c in kept]


def _links_to_lone_tables(
    children: list[KeyColumn], keys: list[KeyColumn], links: list[_Candidate]
) -> list[_Candidate]:
    """A table that nothing points at was shipped for a reason: a reference that fits no other place points at it."""
    reached = {link.parent.label for link in links if link.child.label != link.parent.label}
    reached |= {link.child.label for link in links if link.child.label != link.parent.label}
    found = []
    for child in children:
        if child.is_nearly_a_key or len(child.distinct) < 2 or any(link.child is child for link in links):
            continue
        candidates = [
            _Candidate(child, key)
            for key in keys
            if key.key_merit >= 2
            and key.label not in {*reached, child.label}
            and key.is_integer
            and child.is_integer
            and (words_of(child.name)[-1:] == ["id"] or _starts_alike(child.name, key.label))
        ]
        fitting = [candidate for candidate in candidates if candidate.found == 1]
        if len(fitting) == 1:
            found += fitting
    return found


def rests_on_range(child: KeyColumn, parent: KeyColumn) -> bool:
    """Whether only the fit of its integers speaks for a link, as in `_links_to_lone_tables`."""
    is_guess = child.is_integer and parent.is_integer and parent.key_merit >= 2 and child.name != parent.name
    return is_guess and not _Candidate(child, parent).name_merit


def _starts_alike(column: str, table: str) -> bool:
    return any(len(word) >= 4 and table.lower().startswith(word) for word in words_of(column))


def composite_links(frames: dict[str, pl.DataFrame], keys: dict[str, tuple[str, ...]], source: str) -> list[Link]:
    """Links to tables whose key has several columns, from columns of the same names."""
    found = []
    for target, key in keys.items():
        shares_key = keys[source] == key and (len(frames[source]), source) >= (len(frames[target]), target)
        if len(key) > 1 and not shares_key and set(key) <= set(frames[source].columns):
            link = Link(source, "", target, key, key)
            if (resolve(link, frames[source], frames[target]) >= 0).mean() >= FOUND_WITHOUT_NAME:
                found.append(link)
    return found
