"""The Cypher that lists a rule's violations. It is printed for users to run, so its constants are written out."""

import datetime as dt

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.schema import ROW, Field, Schema, ValueType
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
    Rule,
    Span,
    Total,
    references,
)
from graphmend.graph_schema.store.dialect import Dialect
from graphmend.graph_schema.store.layouts.loaded.spans import span_cypher


def violations_cypher(rule: Rule, schema: Schema, dialect: Dialect) -> str:
    """It returns the `_row` of each node of each match that breaks the rule, or of the parent for a total."""
    if len(rule.conclusions) > 1 and any(isinstance(then.right, Total) for then in rule.conclusions):
        raise RuleError("a rule with a total has Cypher only if that is its one conclusion; write it as two rules")
    return _Writer(rule, schema, dialect).statement(rule.conclusions)


class _Writer:
    def __init__(self, rule: Rule, schema: Schema, dialect: Dialect) -> None:
        self.rule, self.schema, self.dialect = rule, schema, dialect
        self.labels = {node.var: node.label for node in rule.pattern.nodes}
        self.clauses: list[str] = []
        self.reached: dict[Relation, str] = {}

    def statement(self, conclusions: tuple[Constraint, ...]) -> str:
        quote, pattern = self.dialect.name, self.rule.pattern
        # One MATCH for each hop, since a single one would never use a relationship twice.
        self.clauses += [
            f"MATCH ({quote(node.var)}:{quote(node.label)})" for node in pattern.nodes if not self._has_edge(node.var)
        ]
        for edge in pattern.edges:
            source, target = (f"({quote(var)}:{quote(self.labels[var])})" for var in (edge.source, edge.target))
            self.clauses.append(f"MATCH {source}-[{quote(edge.var) if edge.var else ''}:{quote(edge.type)}]->{target}")
        premise = " OR ".join(f"({' AND '.join(map(self.holds, given)) or 'true'})" for given in self.rule.premises)
        if isinstance(total := conclusions[0].right, Total):
            return self._total(premise, conclusions[0], total)
        broken = " OR ".join(f"NOT {self.holds(then)}" for then in conclusions)
        return self._finished([f"WITH * WHERE ({premise}) AND ({broken})"], list(self.labels))

    def holds(self, constraint: Constraint) -> str:
        """Null where a value is unknown, so that such a match neither meets nor breaks the constraint."""
        left, right = constraint.left, constraint.right
        literal = self.dialect.literal
        if constraint.distance:
            most = literal(constraint.threshold * (1 + SLACK) + SLACK)
            return f"({self._distance(constraint.distance, left, right)} <= {most})"
        first, second = self.value(left), self.value(right)
        if isinstance(left, Arithmetic | Span) or isinstance(right, Arithmetic | Span | Total):
            return f"(abs({first} - {second}) <= {literal(SLACK)} * (1 + abs({first})))"
        return f"({first} = {second})"

    def value(self, operand: Operand) -> str:
        dialect = self.dialect
        match operand:
            case Attribute(var=var, name=name):
                return f"{dialect.name(var)}.{dialect.name(name)}"
            case Entity(var=var):
                return self.value(Attribute(var, self.schema.tables[self.labels[var]].identity))
            case Relation():
                return self._relation(operand)
            case Constant(value=value):
                return dialect.literal(value)
            case Part(name="left", of=inner, length=length):
                return f"left({dialect.text.format(self.value(inner))}, {length})"
            case Part(name=name, of=inner):
                return dialect.date_part.format(part=name, value=self.value(inner))
            case Arithmetic(operator="/", left=left, right=right):
                divisor = self.value(right)
                return f"({dialect.real.format(self.value(left))} / CASE WHEN {divisor} <> 0 THEN {divisor} END)"
            case Arithmetic(operator=operator, left=left, right=right):
                return f"({self.value(left)} {operator} {self.value(right)})"
            case Span(start=start, end=end):
                return span_cypher(dialect, operand, *((self.value(at), self._type_of(at)) for at in (start, end)))
        return "total"

    def _type_of(self, time: Operand) -> ValueType:
        if isinstance(time, Attribute):
            labels = self.labels | {edge.var: edge.type for edge in self.rule.pattern.edges if edge.var}
            return self.schema.type_of(Field(labels[time.var], time.name))
        assert isinstance(time, Constant)
        if isinstance(time.value, dt.date):
            return ValueType.DATETIME
        return ValueType.TEXT if isinstance(time.value, str) else ValueType.REAL

    def _relation(self, relation: Relation) -> str:
        quote = self.dialect.name
        links = self.schema.links_from(self.labels[relation.var])
        target = self.schema.tables[next(link.target for link in links if link.type == relation.type)]
        if relation not in self.reached:
            self.reached[relation] = var = f"{relation.var} {relation.type}"
            self.clauses.append(
                f"OPTIONAL MATCH ({quote(relation.var)})-[:{quote(relation.type)}]->"
                f"({quote(var)}:{quote(target.label)})"
            )
        return self.value(Attribute(self.reached[relation], target.identity))

    def _distance(self, name: str, left: Operand, right: Operand) -> str:
        dialect = self.dialect
        if isinstance(left, Point) and isinstance(right, Point):
            lat, lon, other_lat, other_lon = (
                f"radians({self.value(a)})" for p in (left, right) for a in (p.latitude, p.longitude)
            )
            chord = f"sin(({lat} - {other_lat}) / 2) ^ 2 + "
            chord += f"cos({lat}) * cos({other_lat}) * sin(({lon} - {other_lon}) / 2) ^ 2"
            return f"{2 * EARTH_RADIUS_KM} * asin(sqrt({chord}))"
        first, second = self.value(left), self.value(right)
        match name:
            case "diff":
                return f"abs({first} - {second})"
            case "days":
                return f"abs({dialect.epoch_seconds.format(first)} - {dialect.epoch_seconds.format(second)}) / 86400.0"
            case "edit":
                edits = dialect.edit_distance.format(first, second)
                return f"CASE WHEN {first} IS NOT NULL AND {second} IS NOT NULL THEN {edits} END"
            case "token":
                own, other = dialect.words.format(first), dialect.words.format(second)
                return f"1 - 2.0 * {dialect.count_shared.format(own, other)} / (size({own}) + size({other}))"
        raise RuleError(
            f"the distance {name} is your own, so it has no Cypher. `graphmend check` lists what breaks the rule"
        )

    def _total(self, premise: str, then: Constraint, total: Total) -> str:
        term, parent = self.value(total.of) if total.of else "1", next(references(then.left)).var
        summed = f"WITH {self.dialect.name(parent)}, sum({term}) AS total, count(*) - count({term}) AS unknown"
        return self._finished(
            [f"WITH * WHERE {premise}", summed, f"WHERE unknown = 0 AND NOT {self.holds(then)}"], [parent]
        )

    def _finished(self, tests: list[str], returned: list[str]) -> str:
        quote = self.dialect.name
        return "\n".join(
            [*self.clauses, *tests, "RETURN " + ", ".join(f"{quote(v)}.{ROW} AS {quote(v + '_row')}" for v in returned)]
        )

    def _has_edge(self, var: str) -> bool:
        return any(var in (edge.source, edge.target) for edge in self.rule.pattern.edges)
