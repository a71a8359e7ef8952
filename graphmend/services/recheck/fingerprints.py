"""A fingerprint of the content that a value rests on. It holds no row numbers, so rows may move.

It has four parts, as in `1742-9081-3307-0`:

| Part | A hash of |
| --- | --- |
| `columns` | The names of the columns that there were. One that is added later does not count. |
| `own_row` | The cells that the data itself has in the value's row |
| `evidence` | For a rule: the cells that it reads. For a model: that row, its parents and its donors. |
| `accepted` | For a model: the row's cells that a person had accepted. 0 if there were none. |
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import msgspec
import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Mask, follow
from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import GUEST_KEY, ROW, Field, Link, Path, Schema
from graphmend.graph_schema.model.snapshot import CellState, Positions, Snapshot, look_up
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Dependency, Rule, Total, references
from graphmend.rule_miner.matching.plan import Plan, plan
from graphmend.services.recheck.hashes import Hashes, hash_cells, mixed

PARTS = ("columns", "own_row", "evidence", "accepted")
BY_RULE = pl.col("method").is_in([Method.RULE.value, Method.FORMULA.value]) & pl.col("rule").is_not_null()
Columns = dict[str, list[str]]
parsed_rule = lru_cache(maxsize=2_000)(parse_rule)


def columns_of(schema: Schema) -> str:
    """As a `CleaningRun` keeps them."""
    names = {label: sorted(table.properties.keys() - {GUEST_KEY}) for label, table in schema.tables.items()}
    return msgspec.json.encode(names).decode()


def columns_hash(columns: str) -> int:
    return zlib.crc32(columns.encode())


def stored_part(name: str) -> pl.Expr:
    return pl.col("fingerprint").str.split("-").list.get(PARTS.index(name)).cast(pl.UInt32)


def as_text(parts: pl.DataFrame) -> pl.Series:
    return parts.select(fingerprint=pl.concat_str(PARTS, separator="-")).to_series()


def take_fingerprints(snapshot: Snapshot, cells: pl.DataFrame, written: pl.DataFrame, columns: str) -> pl.DataFrame:
    """The `PARTS` for each of the cells, which have a `table`, a `position`, their donors and their rule's text.

    A rule may have read the `value` of other `written` cells, which the snapshot lacks.
    """
    cells = cells.select("table", "property", "position", "method", "rule", "donors", "donor_labels")
    cells = cells.with_row_index("cell").with_columns(rule=pl.when(BY_RULE).then("rule"))
    rows, donors = _Rows(snapshot, msgspec.json.decode(columns, type=Columns)), _find_donors(snapshot, cells)
    own_row, evidence, accepted = np.zeros((3, len(cells)), np.uint64)
    for (label,), part in cells.group_by("table"):
        own_row[part["cell"]] = rows.own(label, part["position"].to_numpy())

    by_model = pl.col("rule").is_null() & pl.col("method").ne_missing(Method.DECLARED.value)
    for (label,), part in cells.filter(by_model).group_by("table"):
        evidence[part["cell"]] = own_row[part["cell"]] + rows.of_parents(label, part["position"].to_numpy())
        accepted[part["cell"]] = rows.accepted(label, part["position"].to_numpy())
    for (label,), part in donors.filter(by_model).group_by("donor_label"):
        np.add.at(evidence, part["cell"].to_numpy(), mixed(rows.own(label, part["donor"].to_numpy())))
        for field, alike in part.filter(table=label).group_by("table", "property"):  # it may be an accepted value
            np.add.at(
                evidence, alike["cell"].to_numpy(), hash_cells(snapshot, Field(*field), alike["donor"].to_numpy())
            )

    if len(ruled := cells.drop_nulls("rule")):
        filled = with_values(snapshot, written)
        donors_by_rule = donors.partition_by("table", "property", "rule", as_dict=True)
        for (label, name, text), part in ruled.group_by("table", "property", "rule"):
            reads = RuleReads.of(snapshot.schema, parsed_rule(text), Field(label, name))
            evidence[part["cell"]] = reads.hashes(filled, label, part["position"].to_numpy())
            for (of,), given in donors_by_rule.get((label, name, text), donors.clear()).group_by("donor_label"):
                np.add.at(
                    evidence, given["cell"].to_numpy(), mixed(reads.hashes(filled, of, given["donor"].to_numpy()))
                )
    hashes = (np.full(len(cells), columns_hash(columns)), own_row, evidence, accepted)
    return pl.DataFrame({name: part.astype(np.uint32) for name, part in zip(PARTS, hashes, strict=True)})


def with_values(snapshot: Snapshot, cells: pl.DataFrame) -> Snapshot:
    for (label, name), part in cells.select("table", "property", "position", "value").group_by("table", "property"):
        values = snapshot.schema.type_of(Field(label, name)).from_text(part["value"])
        snapshot = snapshot.filling(Field(label, name), part["position"].to_numpy(), values)
    return snapshot


def each_donor(snapshot: Snapshot, cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The cells once for each donor that is still there, with its `donor_label`, `donor_key` and position `donor`."""
    donors = cells.filter(pl.col("donor_labels").list.len() > 0).explode("donors", "donor_labels")
    for (label,), part in donors.rename({"donor_labels": "donor_label"}).group_by("donor_label", maintain_order=True):
        if table := snapshot.schema.tables.get(label):
            keys, identity = part["donors"].str.strip_prefix(f"{label} "), Field(label, table.identity)
            typed = snapshot.schema.type_of(identity).from_text(keys)
            found = look_up(typed.to_frame(), snapshot.values(identity).to_frame())
            yield part.drop("donors").with_columns(donor_key=keys, donor=found).filter(found >= 0)


def _find_donors(snapshot: Snapshot, cells: pl.DataFrame) -> pl.DataFrame:
    none = cells.clear().with_columns(donor_label=pl.lit(None, pl.String), donor=pl.lit(None, pl.Int64))
    return pl.concat([none.drop("donors", "donor_labels"), *each_donor(snapshot, cells)], how="diagonal")


@dataclass(frozen=True)
class _Rows:
    snapshot: Snapshot
    columns: Columns

    def own(self, label: str, positions: Positions) -> Hashes:
        """Without what graphmend wrote or a person accepted, so that neither counts as a change of the row."""
        hashes = np.zeros(len(positions), np.uint64)
        for field in self._fields(label):
            hashes += hash_cells(self.snapshot, field, np.where(self._is_accepted(field, positions), -1, positions))
        return hashes

    def accepted(self, label: str, positions: Positions) -> Hashes:
        hashes = np.zeros(len(positions), np.uint64)
        for field in self._fields(label):
            if (is_accepted := self._is_accepted(field, positions)).any():
                hashes += hash_cells(self.snapshot, field, np.where(is_accepted, positions, -1))
        return hashes

    def of_parents(self, label: str, positions: Positions) -> Hashes:
        hashes = np.zeros(len(positions), np.uint64)
        for link in self.snapshot.schema.links_from(label):
            if set(link.columns) <= set(self.columns.get(label, ())):
                parents = self.snapshot.parents[link][positions]
                for name in link.columns:
                    parents[self._is_accepted(Field(label, name), positions)] = -1
                distinct, inverse = np.unique(parents, return_inverse=True)
                hashes += self.own(link.target, distinct)[inverse]
        return hashes

    def _fields(self, label: str) -> list[Field]:
        present = self.snapshot.schema.tables[label].properties
        return [Field(label, name) for name in self.columns.get(label, ()) if name in present]

    def _is_accepted(self, field: Field, positions: Positions) -> Mask:
        marks = self.snapshot.marks.get(field)
        return np.zeros(len(positions), bool) if marks is None else marks[positions] == CellState.ACCEPTED


@dataclass(frozen=True)
class RuleReads:
    """What a rule reads in order to name a value for one property."""

    plans: list[Plan]
    fields: set[Field]
    links: set[Link]
    depth: int

    @classmethod
    def of(cls, schema: Schema, rule: Rule, field: Field) -> "RuleReads":
        try:
            plans = [fitted for part in rule.dependencies if _concludes(fitted := plan(schema, part), field)]
        except RuleError:  # it no longer fits the data, and reading nothing gives another fingerprint
            plans = []
        paths = {place.path for fitted in plans for place in fitted.places.values()}
        paths |= {read.path for fitted in plans for read in fitted.cells()}
        links = {link for path in paths for link in path}
        # The end of a relationship is in no column, so it counts by its key.
        ends = {Field(link.target, schema.tables[link.target].identity) for link in links if not link.columns}
        fields = {read.field for fitted in plans for read in fitted.cells()} | {end for end in ends if end.name != ROW}
        return cls(plans, fields, links, max(map(len, paths), default=0))

    def uses_any(self, dependencies: set[Dependency]) -> bool:
        return any(fitted.dependency in dependencies for fitted in self.plans)

    def hashes(self, snapshot: Snapshot, label: str, positions: Positions) -> Hashes:
        """Of these rows, the rows that they lead to, and all the terms of a total that they have or are part of."""
        hashes = self._upwards(snapshot, label, positions, self.depth)
        for fitted in (fitted for fitted in self.plans if isinstance(fitted.then.right, Total)):
            root, path = fitted.roots[0], fitted.read(next(references(fitted.then.left))).path
            if label in (root, path[-1].target):
                parents = _walk(snapshot, np.arange(len(snapshot.frames[root])), path)
                wanted = positions if label == path[-1].target else parents[positions]
                terms = np.flatnonzero(np.isin(parents, wanted) & (parents >= 0))
                totals = np.zeros(len(snapshot.frames[path[-1].target]) + 1, np.uint64)
                np.add.at(totals, parents[terms], mixed(self._upwards(snapshot, root, terms, self.depth)))
                hashes += totals[wanted]
        return hashes

    def _upwards(self, snapshot: Snapshot, label: str, positions: Positions, depth: int) -> Hashes:
        hashes = np.zeros(len(positions), np.uint64)
        for field in (field for field in self.fields if field.label == label):
            hashes += hash_cells(snapshot, field, positions)
        for link in (link for link in self.links if depth and link.source == label):
            hashes += mixed(self._upwards(snapshot, link.target, _walk(snapshot, positions, (link,)), depth - 1))
        return hashes


def _concludes(fitted: Plan, field: Field) -> bool:
    cells = (fitted.cell(reference) for side in (fitted.then.left, fitted.then.right) for reference in references(side))
    return any(cell and cell.field == field for cell in cells)


def _walk(snapshot: Snapshot, positions: Positions, path: Path) -> Positions:
    for link in path:
        positions = follow(snapshot.parents[link], positions)
    return positions
