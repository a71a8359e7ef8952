"""Builds rules from what the parser has read."""

import datetime as dt
import json
from typing import Any

from lark import Token, Transformer, v_args

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.rules.link_rule import NO_LABEL, Condition, Equal, Known, LinkRule, Member, Overlap
from graphmend.graph_schema.rules.rule import (
    Arithmetic,
    Attribute,
    Constant,
    Constraint,
    Edge,
    Entity,
    Node,
    Operand,
    Part,
    Pattern,
    Point,
    Relation,
    Rule,
    Span,
    Total,
)

SPANS = ("seconds_between", "minutes_between", "hours_between", "days_between")


@v_args(inline=True)
class RuleBuilder(Transformer[Token, Rule]):
    """Each method builds the part of a rule that the grammar gives its name."""

    def rule(self, pattern: Pattern, premises: Any, conclusions: tuple[Constraint, ...]) -> Rule:
        return Rule(pattern, premises or ((),), conclusions)

    def listed(self, *items: object) -> tuple[object, ...]:
        return items

    def link_rule(self, pattern: Pattern, given: tuple[Condition, ...] | None, then: Any) -> LinkRule:
        if not isinstance(then, Member):
            concluded = self.open_pattern(then)
            parts = [*concluded.edges, *(node for node in concluded.nodes if node.label)]
            if len(parts) != 1:
                raise RuleError("a rule concludes one relationship or one label")
            then = parts[0]
        rule = LinkRule(pattern.nodes, pattern.edges, given or (), then)
        if unknown := rule.variables - {node.var for node in pattern.nodes}:
            raise RuleError(f"{min(unknown)} is not in the pattern")
        return rule

    def same(self, left: Operand, right: Operand) -> Equal:
        if not isinstance(left, Attribute | Entity) or not isinstance(right, Attribute | Constant):
            raise RuleError("a rule about links compares a property or an id with a property or a constant")
        return Equal(left, right)

    def member(self, value: Operand, of: Operand) -> Member:
        if not isinstance(value, Attribute | Constant) or not isinstance(of, Attribute):
            raise RuleError("IN takes a constant or a property, and a property")
        return Member(value, of)

    def test(self, function: str, arguments: tuple[Operand, ...]) -> Known | Overlap:
        match function, arguments:
            case ("known", (Attribute() as of,)):
                return Known(of)
            case ("overlap", (Attribute() as left, Attribute() as right)):
                return Overlap(left, right)
        raise RuleError(f"{function}(...) is no condition. There are known(x.a) and overlap(x.a, y.a)")

    def pattern(self, *paths: tuple[Any, ...]) -> Pattern:
        pattern = self.open_pattern(*paths)
        for node in pattern.nodes:
            if node.label == NO_LABEL:
                raise RuleError(f"{node.var} has no label; write ({node.var}:Label) once")
        return pattern

    def open_pattern(self, *paths: tuple[Any, ...]) -> Pattern:
        labels: dict[str, str | None] = {}
        edges = []
        for path in paths:
            for var, label in path[::2]:
                if label and labels.get(var) not in (None, label):
                    raise RuleError(f"{var} has two labels, {labels[var]} and {label}")
                labels[var] = labels.get(var) or label
            for (before, _), (is_forward, var, link), (after, _) in zip(
                path[::2], path[1::2], path[2::2], strict=False
            ):
                edges.append(Edge(before, link, after, var) if is_forward else Edge(after, link, before, var))
        return Pattern(tuple(Node(var, label or NO_LABEL) for var, label in sorted(labels.items())), tuple(edges))

    def node(self, var: str, label: str | None) -> tuple[str, str | None]:
        return var, label

    def forward(self, var: str | None, link_type: str) -> tuple[bool, str | None, str]:
        return True, var, link_type

    def backward(self, var: str | None, link_type: str) -> tuple[bool, str | None, str]:
        return False, var, link_type

    def equal(self, left: Operand, right: Operand) -> Constraint:
        return Constraint(left, right)

    def within(self, distance: str, operands: tuple[Operand, ...], threshold: Any) -> Constraint:
        if len(operands) != 2 or threshold.value < 0:
            raise RuleError(f"a distance takes two values and a threshold of 0 or more: {distance}(a, b) <= 2")
        return Constraint(operands[0], operands[1], distance, float(threshold.value))

    def arithmetic(self, left: Operand, operator: Any, right: Operand) -> Arithmetic:
        return Arithmetic(operator.value, left, right)

    def attribute(self, var: str, name: str) -> Attribute:
        return Attribute(var, name)

    def relation(self, var: str, link_type: str) -> Relation:
        return Relation(var, link_type)

    def entity(self, function: str, var: str) -> Entity:
        if function != "id":
            raise RuleError(f"{function}({var}) names no property; write {function}({var}.property) or id({var})")
        return Entity(var)

    def count(self, function: str, _star: Token) -> Total:
        if function != "count":
            raise RuleError("only count takes *")
        return Total(None)

    def call(self, function: Any, arguments: tuple[Operand, ...]) -> Operand:
        match function, arguments:
            case ("year" | "month" | "day" | "hour" | "minute", (of,)):
                return Part(function, of)
            case ("left", (of, Constant(value=int(length)))) if length > 0:
                return Part("left", of, length)
            case (_, (start, end)) if function in SPANS:
                return Span(function.removesuffix("_between"), start, end)
            case (_, (start, end, Constant(value=int(least) | float(least)))) if function in SPANS:
                return Span(function.removesuffix("_between"), start, end, least)
            case ("point", (latitude, longitude)):
                return Point(latitude, longitude)
            case ("sum", (of,)):
                return Total(of)
            case ("date", (Constant(value=str(text)),)):
                return Constant(dt.date.fromisoformat(text))
            case ("datetime", (Constant(value=str(text)),)):
                return Constant(dt.datetime.fromisoformat(text))
        raise RuleError(
            f"{function}(...) is no function with these arguments. There are year(d), month(d), day(d), hour(d), "
            "minute(d), days_between(a, b) and the same for hours, minutes and seconds, left(text, 3), "
            'point(lat, lon), sum(n), count(*), id(x), date("2024-01-31") and datetime(...)'
        )

    def number(self, minus: Token | None, digits: Token) -> Constant:
        value = int(digits) if digits.isdigit() else float(digits)
        return Constant(-value if minus else value)

    def text(self, token: Token) -> Constant:
        return Constant(json.loads(token))

    def true(self) -> Constant:
        return Constant(True)

    def false(self) -> Constant:
        return Constant(False)

    def name(self, token: Token) -> str:
        return str(token if token.type == "NAME" else json.loads('"' + token[1:-1].replace("``", "`") + '"'))
