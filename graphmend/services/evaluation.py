"""Hiding known cells of the user's own data, to see how a whole run does on them. The store is only read."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.columns.precision import is_right
from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import find_fields
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.mechanisms import Mechanism, hide
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import CellState, Positions, pick
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.imputer.settings import Settings
from graphmend.imputer.trials.measures import measure_cells
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.jobs.progress import SILENT, Progress
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.prepared_graph import PreparedGraph


@dataclass(frozen=True)
class Experiment:
    whole: PreparedGraph
    punched: PreparedGraph
    hidden: dict[Field, Positions]

    @classmethod
    def of(
        cls, whole: PreparedGraph, mechanism: Mechanism, rate: float, seed: int, columns: tuple[str, ...] = ()
    ) -> "Experiment":
        """Keys are not hidden, unless they are named."""
        snapshot, schema, random = whole.snapshot, whole.snapshot.schema, np.random.default_rng(seed)
        named = {field for name in columns for field in find_fields(schema, name)}
        frames, hidden = dict(snapshot.frames), {}
        parents = {link: np.array(positions) for link, positions in snapshot.parents.items()}
        for label, table in schema.tables.items():
            keys = {*table.key, *schema.linked_to(label)}
            names = [n for n in table.properties if (Field(label, n) in named if columns else n not in keys)]
            mask = hide(pick(frames[label], names), mechanism, rate, random)
            for name, is_hidden in zip(names, mask.T, strict=True):
                if len(positions := np.flatnonzero(is_hidden & snapshot.is_own(label))):
                    hidden[Field(label, name)] = positions
                    frames[label] = frames[label].with_columns(frames[label][name].clone().scatter(positions, None))
                    for link in schema.links_through(Field(label, name)):
                        parents[link][positions] = -1
        if not hidden:
            raise InputError("No cell was hidden. Raise --rate, or name columns that have values with --column.")
        real_holes = {field: snapshot.holes(field) for field in schema.fields}  # they have no truth to compare with
        punched = replace(snapshot, frames=frames, parents=parents).marking(CellState.ANSWERED, real_holes)
        config = whole.config
        for field in hidden:  # these blanks are known to have a true value, however many there are
            config = config.with_column(field, blanks="missing", blank_is=None, meant_if={})
        return cls(whole, replace(whole, snapshot=punched, config=config), hidden)

    def run(self, stored: list[RuleRecord], settings: Settings, progress: Progress = SILENT) -> pl.DataFrame:
        """Rules are mined again, since the stored ones have seen the hidden cells. Users' own are kept."""
        rules = mine_rules(self.punched, stored, progress=progress).rules
        return fill_holes(self.punched, rules, settings, progress).decisions

    def report(self, decisions: pl.DataFrame) -> pl.DataFrame:
        rows = [self._judge(field, decisions.filter(label=field.label, property=field.name)) for field in self.hidden]
        return pl.DataFrame(rows, infer_schema_length=None)

    def _judge(self, field: Field, cells: pl.DataFrame) -> dict[str, object]:
        described, truth = self.whole.profile[field], self.whole.graph.column(field).take(self.hidden[field])
        values = Column.of(described.type.from_text(cells["value"]))
        confidence = cells["confidence"].fill_null(0).to_numpy()
        measured = measure_cells(described, truth, values, confidence, self.punched.graph.column(field))
        right, is_applied = is_right(values, truth, described), (cells["status"] == Status.APPLIED.value).to_numpy()
        covered = (cells["low"].to_numpy() <= truth.numbers) & (truth.numbers <= cells["high"].to_numpy())
        return {
            "table": field.label,
            "column": field.name,
            "hidden": measured.hidden,
            "accuracy": measured.accuracy,
            "mode_accuracy": measured.mode_accuracy,
            "error": measured.error,
            "mean_error": measured.mean_error,
            "precision": float(right[is_applied].mean()) if is_applied.any() else None,
            "recall": float((right & is_applied).mean()),
            "calibration_error": sum(n * abs(stated - seen) for n, stated, seen in measured.calibration) / len(right),
            "interval_coverage": float(covered.mean()) if described.kind.is_quantity else None,
        }
