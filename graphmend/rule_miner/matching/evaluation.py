"""The values of operands, and the truth of constraints, in many matches at once."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Domain, Floats, Mask, sum_by
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.columns.times import DAY, MICROSECONDS_IN, microseconds
from graphmend.graph_schema.model.schema import Path
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.places import is_computed
from graphmend.graph_schema.rules.rule import (
    SLACK,
    Arithmetic,
    Attribute,
    Constant,
    Constraint,
    Entity,
    Operand,
    Part,
    Point,
    Relation,
    Span,
    Total,
    references,
)
from graphmend.rule_miner.matching.distances import Values, distance_named
from graphmend.rule_miner.matching.plan import Plan

OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


@dataclass(frozen=True)
class Matches:
    """Assignments of a plan's roots: for each side that is bound, its graph and equally many rows."""

    plan: Plan
    sides: dict[int, tuple[EncodedGraph, Positions]]

    @classmethod
    def of_side(cls, plan: Plan, graph: EncodedGraph, side: int = 0, rows: Positions | None = None) -> "Matches":
        """The rows, of those given, that have their side's part of the pattern and pass its part of the premise."""
        rows = np.arange(graph.size(plan.roots[side])) if rows is None else rows
        for place in plan.places.values():
            if place.side == side and place.path:
                rows = rows[graph.walk(rows, place.path) >= 0]
        matches = cls(plan, {side: (graph, rows)})
        for constraint in plan.given:
            if plan.sides(constraint.left, constraint.right) == {side}:
                matches = matches.take(matches.test(constraint)[1])
        return matches

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> Positions:
        return next(iter(self.sides.values()))[1]

    @property
    def side(self) -> int:
        """The one that is bound, or the first."""
        return next(iter(self.sides))

    def take(self, chosen: Mask | Positions) -> "Matches":
        return Matches(self.plan, {side: (graph, rows[chosen]) for side, (graph, rows) in self.sides.items()})

    def beside(self, other: "Matches") -> "Matches":
        return Matches(self.plan, self.sides | other.sides)

    def nodes(self, side: int, path: Path) -> Positions:
        graph, rows = self.sides[side]
        return graph.walk(rows, path)

    def test(self, constraint: Constraint) -> tuple[Mask, Mask]:
        """Where both of the constraint's values are known, and where it holds."""
        if constraint.distance:
            apart = distance_named(constraint.distance).between(
                self.values(constraint.left), self.values(constraint.right)
            )
            return ~np.isnan(apart), apart <= constraint.threshold * (1 + SLACK) + SLACK
        if is_computed(constraint.left) or is_computed(constraint.right):
            first, second = self.numbers(constraint.left), self.numbers(constraint.right)
            return np.isfinite(first) & np.isfinite(second), np.abs(first - second) <= SLACK * (1 + np.abs(first))
        left, right = self.column(constraint.left), self.column(constraint.right)
        return left.known & right.known, left.known & (left.codes == right.codes_in(left.domain))

    def values(self, operand: Operand) -> Values:
        if isinstance(operand, Point):
            return self.column(operand.latitude), self.column(operand.longitude)
        return (self.column(operand),)

    def column(self, operand: Operand) -> Column:
        match operand:
            case Attribute() | Entity() | Relation():
                side, path, field = self.plan.read(operand)
                graph, rows = self.sides[side]
                return graph.read(self.plan.roots[side], rows, path, field.name)
            case Constant(value=value):
                return Column(np.zeros(len(self), np.int64), Domain(pl.Series([value])))
            case Part(name=name, of=inner, length=length):
                return part_of(self.column(inner), name, length)
        return Column.of_numbers(self.numbers(operand))

    def numbers(self, operand: Operand) -> Floats:
        match operand:
            case Arithmetic(operator=operator, left=left, right=right):
                with np.errstate(all="ignore"):
                    result: Floats = OPERATORS[operator](self.numbers(left), self.numbers(right))
                return np.where(np.isfinite(result), result, np.nan)
            case Span(unit=unit, start=start, end=end, least=least):
                apart, size = microseconds(self.column(end)) - microseconds(self.column(start)), MICROSECONDS_IN[unit]
                if not self.plan.type_of(start).is_time:
                    apart = (apart - round(least * size)) % DAY + round(least * size)
                return apart / size
            case Total():
                total, unknown = self.totals(operand)
                return np.where(unknown == 0, total, np.nan)
        return self.column(operand).numbers

    def totals(self, total: Total) -> tuple[Floats, Floats]:
        """For each match's parent: the sum of the known terms of all its matches, and how many are unknown."""
        everything = Matches.of_side(self.plan, self.sides[0][0])
        terms = everything.numbers(total.of) if total.of else np.ones(len(everything))
        parents, own = everything.parents(), self.parents()
        sums, unknown = (sum_by(parents, weights)[own] for weights in (np.nan_to_num(terms), np.isnan(terms)))
        if (snapshot := self.sides[0][0].snapshot).cut_families:
            path = self.plan.read(next(references(self.plan.then.left))).path
            unknown = np.where(snapshot.lacks_descendants(path)[own], np.inf, unknown)
        return sums, unknown

    def parents(self) -> Positions:
        """The node that each match's total belongs to."""
        return self.nodes(*self.plan.read(next(references(self.plan.then.left)))[:2])


def part_of(column: Column, name: str, length: int) -> Column:
    if name == "left":
        return column.mapped((name, length), lambda values: values.cast(pl.String).str.head(length))
    if name in ("latitude", "longitude"):  # a point on the globe is [4326, x, y], or [4979, x, y, z]
        point, group = r"^\[(?:4326|4979)(?:\.0)?,([^,]+),([^,\]]+)", 1 + (name == "latitude")
        return column.mapped(name, lambda values: values.str.extract(point, group).cast(pl.Float64))
    return column.mapped(name, lambda values: getattr(values.dt, name)().cast(pl.Int64))
