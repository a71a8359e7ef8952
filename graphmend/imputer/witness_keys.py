"""The keys by which fitted models find the rows that tell a value. A part of a graph borrows those rows."""

from typing import NamedTuple

from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.rules.rule import Reference
from graphmend.imputer.models import SCORING, Models, load_model, model_name
from graphmend.imputer.proposers.evidence.dependencies import DependencySource
from graphmend.imputer.proposers.evidence.groups import GroupSource
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.rules_engine import RulesModel
from graphmend.imputer.scoring.model import ScoringModel
from graphmend.imputer.settings import Engine

LEAST_RELIABILITY = 0.8
"""Two rows of a group that is right less often settle nothing, and each key costs two queries for each part."""
KEYS_OF_A_PROPERTY = 3
SOLVED = 0.99
"""A property on which a sample gives so many right values needs no rows from elsewhere."""


class WitnessKey(NamedTuple):
    """Rows that agree on `columns` mostly agree on `field`."""

    field: Field
    columns: tuple[str, ...]


def witness_keys(schema: Schema, models: Models, *, are_from_sample: bool) -> list[WitnessKey]:
    """Each property's best keys, the most reliable first. One that adds columns to another finds no further row."""
    rated: dict[WitnessKey, float] = {}
    for field in schema.fields:
        names = model_name(Engine.RULES, field), model_name(SCORING, field)
        if not all(name in models for name in names):
            continue
        if (scoring := load_model(models[names[1]], ScoringModel)).measured.accuracy >= SOLVED and are_from_sample:
            continue
        sources = load_model(models[names[0]], RulesModel).sources
        # The rules' voters are the first that a ranking weighs.
        reliability = scoring.ranking.reliability
        keys = {
            _columns(schema, s): float(r) for s, r in zip(sources, reliability, strict=False) if r >= LEAST_RELIABILITY
        }
        shortest = [key for key in keys if key and not any(other and set(other) < set(key) for other in keys)]
        for key in sorted(shortest, key=lambda key: -keys[key])[:KEYS_OF_A_PROPERTY]:
            rated[WitnessKey(field, key)] = keys[key]
    return sorted(rated, key=lambda key: -rated[key])


def _columns(schema: Schema, source: Source) -> tuple[str, ...]:
    """None, unless the source pairs rows by nothing but the equality of their own cells."""
    if isinstance(source, GroupSource):
        is_plain = not any(term.path or term.part for term in source.key)
        return tuple(sorted(term.name for term in source.key)) if is_plain else ()
    if not isinstance(source, DependencySource):
        return ()
    expectation, names = source.expectation(schema), set()
    if not expectation.plan.is_mirror or expectation.cell.path:
        return ()
    for constraint in expectation.plan.given:
        sides = (constraint.left, constraint.right)
        cells = [expectation.plan.cell(side) if isinstance(side, Reference) else None for side in sides]
        fields = {cell.field if cell and not cell.path else None for cell in cells}
        if constraint.distance or len(fields) > 1 or (field := fields.pop()) is None:
            return ()
        names.add(field.name)
    return tuple(sorted(names))
