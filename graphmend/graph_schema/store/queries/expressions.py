"""The Cypher for a dependency's operands and constraints. It computes them as `matching/evaluation.py` does."""

import datetime as dt
from collections.abc import Sequence

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.rules.places import Placed, is_computed
from graphmend.graph_schema.rules.rule import (
    EARTH_RADIUS_KM,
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
)
from graphmend.graph_schema.store.queries.scan import Scan
from graphmend.graph_schema.store.queries.spans import span_cypher

TOTAL = "total"
"""The variable that must hold a `Total` by the time that a constraint compares it."""


CONSTANT_TYPES = {
    str: ValueType.TEXT,
    int: ValueType.INTEGER,
    float: ValueType.REAL,
    bool: ValueType.BOOLEAN,
    dt.date: ValueType.DATE,
    dt.datetime: ValueType.DATETIME,
}


class NoCypherError(RuleError):
    """A rule can be counted only in memory."""


class Expressions:
    def __init__(self, placed: Placed, scans: Sequence[Scan]) -> None:
        """`scans` has the one for each side."""
        self.placed, self.scans = placed, scans
        self.tables, self.dialect = scans[0].tables, scans[0].tables.dialect

    def holds(self, constraint: Constraint) -> str:
        """Null where a value is unknown, so that such a match neither meets nor breaks the constraint."""
        left, right, literal = constraint.left, constraint.right, self.dialect.literal
        if constraint.distance:
            most = literal(constraint.threshold * (1 + SLACK) + SLACK)
            return f"({self._distance(constraint.distance, left, right)} <= {most})"
        if is_computed(left) or is_computed(right):
            first, second = self.number(left), self.number(right)
            return f"(abs({first} - {second}) <= {literal(SLACK)} * (1 + abs({first})))"
        for node, key in ((left, right), (right, left)):
            if isinstance(node, Entity | Relation) and isinstance(key, Constant):
                side, path, field = self.placed.read(node)
                table = self.tables.schema.tables[field.label]
                return f"({self.tables.has_key(table, self.scans[side].var(path), key.value)})"
        return f"({self.comparable(left, right)} = {self.comparable(right, left)})"

    def comparable(self, operand: Operand, other: Operand) -> str:
        """The operand's value in a form that is equal to the other's just where the two are."""
        if isinstance(operand, Entity | Relation) and isinstance(other, Entity | Relation):
            side, path, _ = self.placed.read(operand)
            return self.tables.place(self.scans[side].var(path))
        return self.number(operand) if self._type_of(operand) != self._type_of(other) else self.value(operand)

    def number(self, operand: Operand) -> str:
        """A float, which cannot overflow."""
        value = self.value(operand)
        return value if self._type_of(operand) is ValueType.REAL else self.dialect.real.format(value)

    def value(self, operand: Operand) -> str:
        dialect = self.dialect
        match operand:
            case Attribute() | Entity() | Relation():
                side, path, field = self.placed.read(operand)
                return self.scans[side].value(path, field)
            case Constant(value=value):
                return self.tables.constant(value)
            case Part(name="left", of=inner, length=length):
                return f"left({dialect.text.format(self.value(inner))}, {length})"
            case Part(name=name, of=inner):
                return dialect.date_part.format(part=name, value=f"({self.value(inner)})")
            case Arithmetic(operator="/", left=left, right=right):
                divisor = self.number(right)
                return f"({self.number(left)} / CASE WHEN {divisor} <> 0 THEN {divisor} END)"
            case Arithmetic(operator=operator, left=left, right=right):
                return f"({self.number(left)} {operator} {self.number(right)})"
            case Span(start=start, end=end):
                return span_cypher(dialect, operand, *((self.value(at), self._type_of(at)) for at in (start, end)))
        return TOTAL

    def _type_of(self, operand: Operand) -> ValueType:
        match operand:
            case Attribute() | Entity() | Relation():
                return self.tables.schema.type_of(self.placed.read(operand).field)
            case Constant(value=value):
                return CONSTANT_TYPES[type(value)]
            case Part(name=name):
                return ValueType.TEXT if name == "left" else ValueType.INTEGER
        return ValueType.REAL

    def _distance(self, name: str, left: Operand, right: Operand) -> str:
        dialect = self.dialect
        if isinstance(left, Point) and isinstance(right, Point):
            lat, lon, other_lat, other_lon = (
                f"radians({self.number(a)})" for p in (left, right) for a in (p.latitude, p.longitude)
            )
            chord = f"sin(({lat} - {other_lat}) / 2) ^ 2 + "
            chord += f"cos({lat}) * cos({other_lat}) * sin(({lon} - {other_lon}) / 2) ^ 2"
            return f"{2 * EARTH_RADIUS_KM} * asin(sqrt({chord}))"
        first, second = self.value(left), self.value(right)
        match name:
            case "diff":
                return f"abs({self.number(left)} - {self.number(right)})"
            case "days":
                return f"abs({dialect.epoch_seconds.format(first)} - {dialect.epoch_seconds.format(second)}) / 86400.0"
            case "edit":
                edits = dialect.edit_distance.format(first, second)
                return f"CASE WHEN {first} IS NOT NULL AND {second} IS NOT NULL THEN {edits} END"
            case "token":
                own, other = dialect.words.format(first), dialect.words.format(second)
                return f"1 - 2.0 * {dialect.count_shared.format(own, other)} / (size({own}) + size({other}))"
        raise NoCypherError(
            f"the distance {name} is your own, so it has no Cypher. `graphmend check` lists what breaks the rule"
        )
