"""All that a report tells. It covers the whole store, as the files beside it do, and not only the latest run."""

from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl
from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.decision import Cause
from graphmend.graph_schema.model.journal import IS_REVIEWED
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.verdict import ColumnVerdict, Verdict
from graphmend.graph_schema.reasons import evidence_about_blank
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.imputer.manifest import FORMAT, Manifest, format_of
from graphmend.imputer.models import SCORING, Models, load_model, model_name
from graphmend.imputer.trials.measures import Measured
from graphmend.services.kinds.finder import Tables
from graphmend.services.outcome import Advice, Listed


@dataclass(frozen=True)
class Standing:
    run: Run
    """The latest."""
    schema: Schema
    frames: dict[str, pl.DataFrame]
    """The known values, without those that graphmend filled."""
    tables: Tables
    holes: pl.DataFrame
    """A row for each line of imputations.csv, with `SHOWN`."""
    listed: dict[Kind, Listed]
    rules: list[RuleRecord]
    measures: dict[Field, Measured]
    tolerances: dict[str, float]
    """By column: those with which it was measured."""
    verdicts: list[ColumnVerdict]
    store: str | None = None
    """Where it is, if it outlives the report."""
    looked_for: tuple[Kind, ...] = ()
    """By the run that writes the report. An export has looked for nothing."""
    advice: list[Advice] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    """The rows of each table, where `frames` has only some."""


class _Scoring(Struct):
    """The one part of a `ScoringModel` that is told."""

    measured: Measured


def stored_measures(models: Models, schema: Schema) -> tuple[dict[Field, Measured], dict[str, float]]:
    """With their tolerances. Models that are absent, damaged or of another format give none, and stop no export."""
    saved = {of: models[name] for of in schema.fields if (name := model_name(SCORING, of)) in models}
    with suppress(InputError):
        if format_of(models) == FORMAT:
            measures = {of: load_model(model, _Scoring).measured for of, model in saved.items()}
            return measures, Manifest.read(models).tolerances
    return {}, {}


def stored_verdicts(holes: pl.DataFrame) -> list[ColumnVerdict]:
    """Of the undecided blanks that are meant or unclear. Only for those does the store keep the evidence."""
    holes = holes.select("label", "property", "status", "cause", "reason")
    held_back = holes.filter(pl.col("cause").is_in([Cause.MEANT, Cause.UNCLEAR]), ~IS_REVIEWED)
    groups = held_back.group_by("label", "property", "cause", maintain_order=True)
    return [
        ColumnVerdict(Field(label, name), Verdict(cause), size, evidence_about_blank(reason))
        for label, name, cause, size, reason in groups.agg(pl.len(), pl.col("reason").mode().min()).iter_rows()
    ]
