"""The known cells that break a rule or the format of their column."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats, Mask, count_in, group_ids, ranks_within
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.columns.precision import conformed
from graphmend.graph_schema.model.profile import Profile
from graphmend.graph_schema.model.schema import Field, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import Origin, Rule, RuleRecord, references
from graphmend.graph_schema.rules.text import rule_text
from graphmend.rule_miner.matching.agreement import agreement
from graphmend.rule_miner.matching.expectation import expectations
from graphmend.rule_miner.matching.plan import Plan, plan
from graphmend.rule_miner.misspellings import misspelt

FORMAT_WEIGHT = 0.7
"""An odd format is weaker evidence than a good rule, so such a rule can clear the cell."""
SUSPECTS = pl.Schema(
    {"position": pl.Int64, "expected": pl.String, "weight": pl.Float64, "rule": pl.String, "format": pl.String}
)

SYSTEMATIC_SHARE, LEAST_BREAKING, LEAST_MISSPELT = 0.7, 5, 2
"""An oddity is a fact about a group if this share of its rows have it: at least so many for a rule, or a spelling."""


def find_suspects(graph: EncodedGraph, profile: Profile, rules: Sequence[RuleRecord]) -> pl.DataFrame:
    """`label`, `property`, `row`, `value`, `expected`, and the `rule` (as text) or `format` that it breaks.

    A mined rule may have honest exceptions, so a cell is cleared when other records vouch for it more strongly.
    """
    accusations: dict[Field, list[pl.DataFrame]] = {
        field: [pl.DataFrame(schema=SUSPECTS)] for field in graph.schema.fields
    }
    support: dict[Field, Floats] = {field: np.zeros(graph.size(field.label)) for field in graph.schema.fields}
    for record in rules:
        for dependency in record.rule.dependencies if record.enabled else ():
            if record.origin is Origin.USER or not dependency.is_about_closeness:
                for field, frame in _hear(graph, profile, plan(graph.schema, dependency), record, support):
                    accusations[field].append(frame)
    frames = []
    for field, frames_of_field in accusations.items():
        column = graph.column(field)
        if (
            graph.schema.type_of(field) is ValueType.TEXT
            and profile[field].known
            and not graph.schema.links_through(field)
        ):
            frames_of_field.append(_against_format(graph, field))
        found = pl.concat(frames_of_field, how="diagonal").sort(
            "position", "weight", descending=[False, True], maintain_order=True
        )
        found = found.unique("position", keep="first", maintain_order=True)
        found = found.filter(found["weight"] > support[field][found["position"].to_numpy()])
        positions = found["position"].to_numpy()
        cells = {"row": graph.snapshot.rows(field.label)[positions], "value": to_text(column.take(positions).series())}
        frames.append(
            pl.DataFrame(cells).with_columns(
                found["expected"],
                found["rule"],
                found["format"],
                label=pl.lit(field.label),
                property=pl.lit(field.name),
            )
        )
    return pl.concat(frames).select("label", "property", "row", "value", "expected", "rule", "format")


def _hear(
    graph: EncodedGraph, profile: Profile, fitted: Plan, record: RuleRecord, support: dict[Field, Floats]
) -> Iterator[tuple[Field, pl.DataFrame]]:
    """Note which cells on the conclusion's left the rule vouches for, and give those that it speaks against."""
    reference = next(iter([*references(fitted.then.left), *references(fitted.then.right)]))
    cell = fitted.cell(reference) or fitted.read(reference)
    if cell.field not in support:  # a node's row number is no cell
        return
    measured = agreement(fitted, graph, cell.side)
    tested = measured.matches > 0
    nodes, size = graph.walk(measured.rows[tested], cell.path), graph.size(cell.field.label)
    matches, agreeing = (np.bincount(nodes, counts[tested], size) for counts in (measured.matches, measured.agreeing))
    # A pair of rows may be wrong together. A formula or a parent speaks with its whole confidence.
    trust = record.strength.confidence * (matches / (matches + 1 / 2) if fitted.is_mirror else np.ones(size))
    np.maximum(support[cell.field], trust * agreeing / np.maximum(matches, 1), out=support[cell.field])
    is_users = record.origin is Origin.USER
    positions = np.flatnonzero((agreeing < matches / 2) & (is_users | (matches > 1) | (not fitted.is_mirror)))
    expected, share = pl.Series([None] * len(positions), dtype=pl.String), np.zeros(len(positions))
    if expectation := next((e for e in expectations(fitted) if e.unknown == reference), None):
        votes = expectation.votes(graph, positions)
        own = graph.column(cell.field)
        values = conformed(votes.values, profile[cell.field], own)
        differs = np.flatnonzero(values.codes_in(own.domain) != own.codes[positions[votes.cells]])
        best = differs[ranks_within(votes.cells[differs]) == 0]
        expected.scatter(votes.cells[best], to_text(values.take(best).series()))
        share[votes.cells[best]] = votes.tallies[best] / matches[positions[votes.cells[best]]]
    weight = (
        np.full(len(positions), np.inf)
        if is_users
        else np.where(share > 1 / 2, np.minimum(share, 1) * trust[positions], 0)
    )
    if not is_users:
        weight[_are_systematic(graph, cell.field, positions, np.zeros_like(positions), least=LEAST_BREAKING)] = 0
    rule = pl.lit(rule_text(Rule.of(fitted.dependency)))
    yield (
        cell.field,
        pl.DataFrame({"position": positions, "expected": expected, "weight": weight}).with_columns(rule=rule),
    )


def _against_format(graph: EncodedGraph, field: Field) -> pl.DataFrame:
    column = graph.column(field)
    cells = pl.DataFrame({"position": np.arange(len(column.codes)), "code": column.codes})
    found = cells.join(misspelt(column).cast({"code": pl.Int64}), on="code", maintain_order="left")
    found = found.filter(
        ~_are_systematic(graph, field, found["position"].to_numpy(), found["code"].to_numpy(), least=LEAST_MISSPELT)
    )
    return found.select("position", "expected", "format", weight=pl.lit(FORMAT_WEIGHT))


def _are_systematic(graph: EncodedGraph, field: Field, positions: Positions, kinds: Positions, least: int) -> Mask:
    """Errors are scattered. An oddity that nearly all the rows of some group share is a fact about that group."""
    is_systematic = np.zeros(len(positions), bool)
    for other in graph.schema.fields:
        if other.label == field.label and other != field:
            codes = graph.column(other).codes
            alike = group_ids([codes[positions], kinds], len(positions))
            odd = count_in(alike, alike)
            is_systematic |= (odd >= least) & (odd >= SYSTEMATIC_SHARE * count_in(codes[positions], codes))
    return is_systematic
