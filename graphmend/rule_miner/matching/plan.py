"""A dependency whose operands have been checked against a schema."""

import polars as pl

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.schema import Field, Schema, ValueType
from graphmend.graph_schema.rules.places import Placed, Read
from graphmend.graph_schema.rules.rule import (
    Arithmetic,
    Attribute,
    Constant,
    Constraint,
    Dependency,
    Entity,
    Operand,
    Part,
    Point,
    Reference,
    Relation,
    Span,
    Total,
    references,
)
from graphmend.graph_schema.rules.text import constraint_text, operand_text
from graphmend.rule_miner.matching.distances import distance_named


class Plan(Placed):
    def cell(self, reference: Reference) -> Read | None:
        """The cell that holds a reference's value: a relation's is its foreign key. An identity cannot be filled."""
        read = self.read(reference)
        if isinstance(reference, Attribute):
            return read
        if read.path and read.path[-1].columns:
            field = Field(read.path[-1].source, read.path[-1].columns[0])
            return Read(read.side, read.path[:-1], field) if self.schema.identity_link(field) == read.path[-1] else None
        return None

    def cells(self) -> set[Read]:
        """Every cell whose value can decide a match, foreign keys included."""
        operands = [side for c in (*self.dependency.given, self.then) for side in (c.left, c.right)]
        used = [reference for operand in operands for reference in references(operand)]
        cells = {self.read(reference) for reference in used if isinstance(reference, Attribute)}
        for side, path in {*self.places.values(), *(self.read(reference)[:2] for reference in used)}:
            cells |= {Read(side, path[:i], Field(link.source, c)) for i, link in enumerate(path) for c in link.columns}
        return cells

    def type_of(self, operand: Operand) -> ValueType:
        match operand:
            case Attribute() | Entity() | Relation():
                return self.schema.type_of(self.read(operand).field)
            case Constant(value=value):
                return next((t for t in ValueType if t.dtype == pl.Series([value]).dtype), ValueType.REAL)
            case Part(name="left", of=inner):
                self._require(inner, ValueType.TEXT, ValueType.INTEGER)
                return ValueType.TEXT
            case Part(name=name, of=inner):
                self._require(inner, ValueType.DATETIME, *([] if name in ("hour", "minute") else [ValueType.DATE]))
                return ValueType.INTEGER
            case Span():
                self._check_span(operand)
                return ValueType.REAL
            case Arithmetic(left=first, right=second) | Point(latitude=first, longitude=second):
                numbers = [first, second]
            case Total(of=summed):
                numbers = [summed] if summed else []
        for number in numbers:
            self._require(number, ValueType.INTEGER, ValueType.REAL)
            if isinstance(number, Total | Point):
                raise RuleError(f"{operand_text(number)} must stand alone on its side of a constraint")
        return ValueType.REAL

    def _require(self, operand: Operand, *types: ValueType) -> None:
        if (found := self.type_of(operand)) not in types:
            raise RuleError(f"{operand_text(operand)} is {found}, where {' or '.join(sorted(types))} is needed")

    def _check_span(self, span: Span) -> None:
        text, types = operand_text(span), {self.type_of(span.start), self.type_of(span.end)}
        are_dates = {value_type.is_time for value_type in types}
        is_plain = all(isinstance(side, Attribute | Constant) for side in (span.start, span.end))
        if len(are_dates) > 1 or ValueType.BOOLEAN in types or not is_plain:
            raise RuleError(f'{text} needs two dates, or two times of day such as 517 or "5:17"')
        if span.least and all(are_dates):
            raise RuleError(f"{text} is between dates, which do not repeat as times of day do. Leave out {span.least}")

    def _check(self, constraint: Constraint) -> None:
        operands = left, right = constraint.left, constraint.right
        text, types = constraint_text(constraint), {self.type_of(operand) for operand in operands}
        if len(types) > 1 and not all(value_type.is_number for value_type in types):
            raise RuleError(f"{text} compares {self.type_of(left)} with {self.type_of(right)}")
        if any(isinstance(operand, Point) != (constraint.distance == "km") for operand in operands):
            raise RuleError(f"{text}: km(...) compares two point(lat, lon), and nothing else does")
        if constraint.distance:
            self._require(left, *distance_named(constraint.distance).types)
        if not self.sides(*operands):
            raise RuleError(f"{text} says nothing about the graph")
        is_identity = all(isinstance(operand, Entity | Relation) for operand in operands)
        if is_identity and len({self.read(r).field for operand in operands for r in references(operand)}) > 1:
            raise RuleError(f"{text} compares nodes of different labels")
        if isinstance(left, Total) or isinstance(right, Total):
            is_parent = isinstance(left, Attribute) and self.read(left).path
            if not (is_parent and len(self.roots) == 1 and constraint is self.then):
                raise RuleError(
                    "a total is a conclusion about a parent, as in FOR (l:Line)-[:OF]->(o:Order) THEN o.n = count(*)"
                )


def plan(schema: Schema, dependency: Dependency) -> Plan:
    """Raise `RuleError` with the cause if the dependency does not fit the schema."""
    fitted = Plan.of(schema, dependency)
    for constraint in (*dependency.given, dependency.then):
        fitted._check(constraint)
    return fitted
