"""Which holes are drawn, and the steps of one draw: what a run knew, then the chain, then the binding rules."""

import logging
from typing import NamedTuple

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from graphmend.graph_schema.columns.coded import Column, Floats
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.decision import REVIEWED, Cause, Method, Status
from graphmend.graph_schema.model.schema import ROW, Field
from graphmend.graph_schema.model.snapshot import Positions, look_up
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.imputer.context import Context
from graphmend.imputer.draws.binding import BindingRules, Cells, empty_among
from graphmend.imputer.draws.chain import Chain, Equation
from graphmend.imputer.draws.donors import MOST_TARGETS
from graphmend.imputer.draws.obeying import obeying
from graphmend.imputer.draws.predictors import is_ordered
from graphmend.imputer.features.relevance import relevant_terms
from graphmend.imputer.questions.hierarchy import own_key_named_by

log = logging.getLogger(__name__)

READ = ("value", "status", "blank", "confidence", "method", "cause")
"""What drawing reads of a decision, besides its cell."""
SURE = 0.9
"""From this confidence on, a rule knows a cell better than a regression does."""
NEARLY_ALL_DIFFER = 0.9
"""With this share of distinct values, as names have, another row's value is no guess."""


class Belief(NamedTuple):
    """The run's best values for some of a property's holes."""

    cells: Positions
    values: pl.Series
    chances: Floats


class Drawing:
    def __init__(self, context: Context, decisions: pl.DataFrame, donor_rows: int | None = None) -> None:
        """Only the first `donor_rows` rows are learned from. The holes that `decisions` lack stay empty."""
        self._context, self._rules, graph = context, BindingRules(context), context.graph
        self.holes: Cells = {}
        self._beliefs: dict[Field, Belief] = {}
        self.not_drawn: list[Field] = []
        """The properties that have no spread of values to draw from. They get what rules force or a run applied."""
        for field, holes in _open_holes(context, decisions).items():
            self.holes[field] = holes["position"].to_numpy()
            if not _can_be_drawn(context, field) or not graph.column(field).known[:donor_rows].any():
                self.not_drawn.append(field)
                applied = _belief(context, field, holes.filter(status=Status.APPLIED.value))
                graph = graph.filling(field, applied.cells, applied.values)
            else:
                self._beliefs[field] = _belief(context, field, holes.filter(_is_worth_keeping(context, field)))
        self._graph = graph = self._rules.with_forced(graph, self.holes)
        # What decides other properties comes first: a postcode before its town, and terms before their sum.
        order = sorted(
            self._beliefs, key=lambda field: (field in self._rules.results, -context.profile[field].distinct)
        )
        left = {field: cells for field in order if len(cells := empty_among(graph, field, self.holes[field]))}
        self._equations = [self._equation(field, left, donor_rows) for field in left]
        log.info("Drawing %d holes of %d properties", sum(map(len, left.values())), len(left))

    def draw(self, random: np.random.Generator) -> dict[Field, pl.Series]:
        """A value for each of `holes`. It is null where there is none to draw, or the binding rules allow none."""
        with threadpool_limits(1, "blas"):
            graph = self._drawn(random)
        return {field: graph.column(field).take(cells).series() for field, cells in self.holes.items()}

    def _drawn(self, random: np.random.Generator) -> EncodedGraph:
        context, graph, avoided = self._context, self._graph, {}
        for field, holes, *_ in self._equations:
            cells, values, chances = self._beliefs[field]
            avoided[field] = np.full(len(holes), -1)
            if (is_open := np.isin(cells, holes)).any():
                is_kept = is_open & (random.random(len(cells)) < chances)
                graph = graph.filling(field, cells[is_kept], values.filter(is_kept))
                codes = Column.of(values).codes_in(graph.column(field).domain)
                avoided[field][np.searchsorted(holes, cells[is_open])] = codes[is_open]
        chain = Chain(context.profile, self._equations, random)
        graph = drawn = chain.run(graph, avoided)
        bound = {
            of.field: of.holes
            for of in self._equations
            if of.field in self._rules.tied or own_key_named_by(context, of.field)
        }
        for field, holes in bound.items():
            graph = graph.hiding(field, holes)
        graph = obeying(self._rules, graph, bound, drawn, chain, random)
        return self._rules.with_forced(graph, {field: self.holes[field] for field in self.not_drawn})

    def _equation(self, field: Field, left: Cells, donor_rows: int | None) -> Equation:
        later = list(left)[list(left).index(field) + 1 :]
        tied = [other for other in later if other.label == field.label and other in self._rules.tied.get(field, ())]
        known = np.flatnonzero(self._graph.column(field).known[:donor_rows])
        terms = relevant_terms(self._context, [field], field)
        return Equation(field, left[field], known, terms, {other: left[other] for other in tied})


def _open_holes(context: Context, decisions: pl.DataFrame) -> dict[Field, pl.DataFrame]:
    """Blanks that are `unclear` are drawn, since a large share of a column that is lost at random is so."""
    snapshot, found = context.graph.snapshot, {}
    by_field = decisions.filter(
        ~pl.col("status").is_in(REVIEWED),
        pl.col("blank").ne_missing(Verdict.MEANT.value),
        pl.col("method").ne_missing(Method.DECLARED.value),
    ).partition_by("label", "property", as_dict=True)
    for field in (field for field in context.schema.fields if field in by_field):
        positions = look_up(by_field[field].select("row"), snapshot.frames[field.label].select(ROW))
        is_empty = np.append(~context.graph.column(field).known, False)[positions]
        found[field] = by_field[field].with_columns(position=positions).filter(is_empty).sort("position")
    return {field: holes for field, holes in found.items() if len(holes)}


def _can_be_drawn(context: Context, field: Field) -> bool:
    described, schema = context.profile[field], context.schema
    if field.name in schema.tables[field.label].key or any(
        len(link.columns) > 1 for link in schema.links_through(field)
    ):
        return False
    if is_ordered(context.profile, field):
        return True
    return described.kind is not Kind.IDENTIFIER and described.distinct <= max(1, NEARLY_ALL_DIFFER * described.known)


def _is_worth_keeping(context: Context, field: Field) -> pl.Expr:
    """Where a run knows what no regression does. Such a value is kept as often as its confidence says."""
    described = context.profile[field]
    if described.tolerance:  # the confidence is then not in the value itself
        return pl.lit(False)
    if described.distinct > MOST_TARGETS and not is_ordered(context.profile, field):
        return pl.lit(True)
    is_by_rule = pl.col("method").is_in([Method.RULE, Method.FORMULA])
    return is_by_rule & (pl.col("confidence") >= SURE) & pl.col("cause").ne_missing(Cause.ONLY_COMMONEST.value)


def _belief(context: Context, field: Field, holes: pl.DataFrame) -> Belief:
    holes = holes.with_columns(value=context.profile[field].type.from_text(holes["value"])).drop_nulls("value")
    return Belief(holes["position"].to_numpy(), holes["value"], holes["confidence"].fill_null(0).to_numpy())
