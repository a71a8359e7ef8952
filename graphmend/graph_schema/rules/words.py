"""Rules in plain words, for people who do not read the rule language."""

from collections import Counter

from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.phrases import plain_number, with_and
from graphmend.graph_schema.rules.link_rule import LinkRule
from graphmend.graph_schema.rules.link_words import declared_ends, link_rule_in_words
from graphmend.graph_schema.rules.parser import parse_any_rule
from graphmend.graph_schema.rules.rule import (
    Arithmetic,
    Attribute,
    Constraint,
    Entity,
    Operand,
    Part,
    Point,
    Relation,
    Rule,
    Span,
    Total,
)
from graphmend.graph_schema.rules.text import operand_text

UNITS = {"diff": "", "km": " km", "edit": " typos"}
"""The distances whose threshold means something without its definition."""
ORDINALS = {1: "first", 2: "second", 3: "third"}


def in_words(rule: Rule, schema: Schema) -> str:
    words = _Words(rule, schema)
    labels = list(dict.fromkeys(node.label for node in rule.pattern.nodes))
    constraints = [*(c for premise in rule.premises for c in premise), *rule.conclusions]
    is_likeness = words.twice is not None and any(rule.premises) and all(map(words.is_mirror, constraints))
    say = words.shared if is_likeness else words.stated
    given, then = ", or ".join(say(premise) for premise in rule.premises if premise), say(rule.conclusions)
    is_identity = all(isinstance(side, Entity) for c in rule.conclusions for side in (c.left, c.right))
    is_identity &= not rule.pattern.edges
    if is_identity and given:
        rows = f"Rows of {with_and(labels)}"
        return f"{rows} with {given} are duplicates." if is_likeness else f"{rows} are duplicates where {given}."
    if is_likeness:
        return f"Rows of {words.twice} with {given} have {then}."
    tables = with_and(labels)
    subject = f"linked rows of {tables}" if rule.pattern.edges else f"rows of {tables}" if given else tables
    return f"In {subject}{f' where {given}' if given else ''}, {then}."


def text_in_words(text: str, schema: Schema) -> str:
    rule = parse_any_rule(text)
    return link_rule_in_words(rule, declared_ends(schema)) if isinstance(rule, LinkRule) else in_words(rule, schema)


class _Words:
    def __init__(self, rule: Rule, schema: Schema) -> None:
        self._schema = schema
        self._labels = {node.var: node.label for node in rule.pattern.nodes}
        self._labels |= {edge.var: edge.type for edge in rule.pattern.edges if edge.var}
        self._twins: dict[str, str] = {}
        for var, label in self._labels.items():
            if len(twins := [other for other, its in self._labels.items() if its == label]) > 1:
                row = "row" if len(set(self._labels.values())) == 1 else f"{label} row"
                self._twins[var] = f"the {ORDINALS.get(place := twins.index(var) + 1, f'{place}th')} {row}"
        self.twice = _compared_with_itself(rule)

    def is_mirror(self, constraint: Constraint) -> bool:
        """It compares the same thing in the two halves of the pattern."""
        return self._operand(constraint.left, False) == self._operand(constraint.right, False)

    def shared(self, mirrors: tuple[Constraint, ...]) -> str:
        same = [self._operand(c.left, False) for c in mirrors if c.distance is None]
        close = [(self._operand(c.left, False), _within(c)) for c in mirrors if c.distance]
        parts = [f"{thing} {within}" if within else f"a similar {thing}" for thing, within in close]
        return with_and(([f"the same {with_and(same)}"] if same else []) + parts)

    def stated(self, constraints: tuple[Constraint, ...]) -> str:
        return with_and([self._constraint(constraint) for constraint in constraints])

    def _constraint(self, constraint: Constraint) -> str:
        left, right = (
            "the " * isinstance(side, Part | Point) + self._operand(side, len(self._labels) > 1)
            for side in (constraint.left, constraint.right)
        )
        if constraint.distance is None:
            return f"{left} is {right}"
        return f"{left} is {within} of {right}" if (within := _within(constraint)) else f"{left} is similar to {right}"

    def _operand(self, operand: Operand, is_qualified: bool) -> str:
        def of(var: str, name: str) -> str:
            if is_qualified and var in self._twins:
                return f"{self._twins[var]}'s {name}"
            is_linked = self.twice not in (None, self._labels[var])
            return f"{self._labels[var]}.{name}" if is_qualified or is_linked else name

        def inner(part: Operand) -> str:
            text = self._operand(part, is_qualified)
            return f"({text})" if isinstance(part, Arithmetic) and not isinstance(operand, Total) else text

        match operand:
            case Attribute(var=var, name=name):
                return of(var, name)
            case Entity(var=var) if is_qualified:
                return self._twins.get(var, f"the row of {self._labels[var]}")
            case Entity(var=var):
                return "identity" if self.twice in (None, self._labels[var]) else self._labels[var]
            case Relation(var=var, type=link_type):
                links = self._schema.links_from(self._labels[var])
                return of(var, next((", ".join(k.columns) for k in links if k.type == link_type), "") or link_type)
            case Part(name="left", of=part, length=length):
                return f"{first_characters(length)} of {inner(part)}"
            case Part(name=name, of=part):
                return f"{name} of {inner(part)}"
            case Span(unit=unit, start=start, end=end):
                return f"the {unit} from {inner(start)} to {inner(end)}"
            case Point(latitude=latitude, longitude=longitude):
                return f"place ({inner(latitude)}, {inner(longitude)})"
            case Total(of=part):
                return "their number" if part is None else f"the sum of {inner(part)}"
            case Arithmetic(operator=operator, left=left, right=right):
                return f"{inner(left)} {operator} {inner(right)}"
        return operand_text(operand)


def _compared_with_itself(rule: Rule) -> str | None:
    """The label of the two rows that a rule compares, each with the same rows linked to it."""
    labels, edges = {node.var: node.label for node in rule.pattern.nodes}, rule.pattern.edges
    steps = Counter((labels[edge.source], edge.type, labels[edge.target]) for edge in edges)
    is_doubled = {*Counter(labels.values()).values(), *steps.values()} == {2} and not any(edge.var for edge in edges)
    roots = set(labels.values()) - {target for _, _, target in steps}
    return roots.pop() if is_doubled and len(roots) == 1 else None


def _within(constraint: Constraint) -> str | None:
    unit = UNITS.get(constraint.distance or "")
    if unit is None:
        return None
    return f"within {plain_number(constraint.threshold, 6)}{unit}".replace(" 1 typos", " 1 typo")


def first_characters(length: int) -> str:
    return "first character" if length == 1 else f"first {length} characters"
