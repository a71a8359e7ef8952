"""A frozen copy of a graph, in columns. Every stage of a run works on the same one."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.model.schema import ROW, Field, Link, Schema

Positions = NDArray[np.int64]
"""Indices into a label's frame. Where one may be absent, it is -1."""
BY_FIELD = ("settled", "seen", "unusable", "reviewed")


@dataclass(frozen=True)
class Snapshot:
    schema: Schema
    frames: dict[str, pl.DataFrame]
    """For each label: `_row` in ascending order, and the properties."""
    parents: dict[Link, Positions]
    """For each link: the target of each source element."""
    settled: dict[Field, Positions] = field(default_factory=dict)
    """Cells that are null here but are no holes, such as those that an earlier run filled."""
    seen: dict[Field, Positions] = field(default_factory=dict)
    """Holes that a run leaves as they are, because an earlier one has looked at them."""
    unusable: dict[Field, Positions] = field(default_factory=dict)
    """The settled cells that are no blanks: they hold a placeholder such as -999, or a value of another type."""
    reviewed: dict[Field, Positions] = field(default_factory=dict)
    """Two counts: the unclear blanks that a person has given a value, and those that they have left empty."""

    @property
    def cells(self) -> int:
        return sum(frame.height * frame.width for frame in self.frames.values())

    def values(self, of: Field) -> pl.Series:
        return self.frames[of.label].get_column(of.name)

    def holes(self, of: Field) -> Positions:
        blank = self.blanks(of)
        blank[self.settled.get(of, [])] = False
        return np.flatnonzero(blank)

    def blanks(self, of: Field) -> NDArray[np.bool_]:
        """The cells that the data came without, whether or not they are holes of this run."""
        table, is_blank = self.schema.tables[of.label], self.values(of).is_null().to_numpy().copy()
        is_blank[self.unusable.get(of, [])] = False
        if no_cells := [*table.unread_rows, *table.kept_rows.get(of.name, ())]:
            is_blank[np.isin(self.rows(of.label), no_cells)] = False
        return is_blank

    def rows(self, label: str) -> Positions:
        return self.frames[label].get_column(ROW).to_numpy()

    def with_frames(self, frames: dict[str, pl.DataFrame]) -> "Snapshot":
        """The same elements with other values, and so with other parents."""
        parents = {link: resolve(link, frames[link.source], frames[link.target]) for link in self.schema.foreign_keys}
        return replace(self, frames=frames, parents=self.parents | parents)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "schema.json").write_bytes(msgspec.json.encode(self.schema))
        for index, label in enumerate(self.schema.tables):
            self.frames[label].write_ipc(folder / f"{index}.arrow")
        arrays = {f"link{index}": self.parents[link] for index, link in enumerate(self.schema.links)}
        for name in BY_FIELD:
            cells = getattr(self, name)
            arrays |= {f"{name}{index}": cells[of] for index, of in enumerate(self.schema.fields) if of in cells}
        np.savez(folder / "positions.npz", allow_pickle=False, **arrays)

    @classmethod
    def open(cls, folder: Path) -> "Snapshot":
        schema = msgspec.json.decode((folder / "schema.json").read_bytes(), type=Schema)
        frames = {label: pl.read_ipc(folder / f"{index}.arrow") for index, label in enumerate(schema.tables)}
        with np.load(folder / "positions.npz") as arrays:
            parents = {link: arrays[f"link{index}"] for index, link in enumerate(schema.links)}
            by_field = {
                name: {of: arrays[f"{name}{i}"] for i, of in enumerate(schema.fields) if f"{name}{i}" in arrays}
                for name in BY_FIELD
            }
        return cls(schema, frames, parents, **by_field)


def look_up(keys: pl.DataFrame, among: pl.DataFrame) -> Positions:
    """Find the first row of `among` that equals each row of `keys`. Columns pair up by place."""
    names = [f"key{index}" for index in range(keys.width)]
    sides = []
    for frame, other in ((keys, among), (among, keys)):
        columns = []
        for name, mine, theirs in zip(names, frame, other, strict=True):
            common = pl.Float64 if mine.dtype.is_numeric() and theirs.dtype.is_numeric() else pl.String
            columns.append((mine if mine.dtype == theirs.dtype else mine.cast(common)).alias(name))
        sides.append(pl.DataFrame(columns))
    targets = sides[1].with_row_index("position").unique(names, keep="first")
    found = sides[0].join(targets, on=names, how="left", maintain_order="left").get_column("position")
    return found.cast(pl.Int64).fill_null(-1).to_numpy()


def resolve(link: Link, sources: pl.DataFrame, targets: pl.DataFrame) -> Positions:
    """Follow a foreign key by its values."""
    return look_up(pick(sources, link.columns), pick(targets, link.target_columns))


def pick(frame: pl.DataFrame, names: tuple[str, ...] | list[str]) -> pl.DataFrame:
    """Select columns by name. polars' own `select` would read a name such as `*` or `^a$` as a pattern."""
    return pl.DataFrame([frame.get_column(name) for name in names])
