"""Rules as text. `rule_parser` reads it back."""

import datetime as dt
import hashlib
import json
import re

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
    RuleRecord,
    Span,
    Total,
)

KEYWORDS = frozenset({"FOR", "IF", "THEN", "AND", "OR", "TRUE", "FALSE"})


def rule_text(rule: Rule | LinkRule) -> str:
    if isinstance(rule, LinkRule):
        given = f" IF {' AND '.join(map(_condition_text, rule.given))}" if rule.given else ""
        return f"FOR {pattern_text(rule.pattern)}{given} THEN {_condition_text(rule.then)}"
    premises = " OR ".join(_all_of(premise) for premise in rule.premises)
    condition = f" IF {premises}" if premises else ""
    return f"FOR {pattern_text(rule.pattern)}{condition} THEN {_all_of(rule.conclusions)}"


def rule_id(rule: Rule | LinkRule) -> str:
    """A short name that stays the same for as long as the rule does."""
    return id_of_text(rule_text(rule))


def id_of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def by_usefulness(records: list[RuleRecord]) -> list[RuleRecord]:
    """The one order of rules, so that a run does the same whether it mined them or read them from a store."""
    return sorted(records, key=lambda record: (-record.strength.usefulness, rule_text(record.rule)))


def pattern_text(pattern: Pattern) -> str:
    unnamed = {node.var: node.label for node in pattern.nodes}

    def node(var: str) -> str:
        label = unnamed.pop(var, NO_LABEL)
        return f"({_name(var)}:{_name(label)})" if label else f"({_name(var)})"

    paths: list[str] = []
    tip = None
    for edge in pattern.edges:
        step = f"[{_name(edge.var) if edge.var else ''}:{_name(edge.type)}]"
        if tip not in (edge.source, edge.target):
            tip = edge.source
            paths.append(node(tip))
        arrow, tip = (f"-{step}->", edge.target) if tip == edge.source else (f"<-{step}-", edge.source)
        paths[-1] += arrow + node(tip)
    return ", ".join(paths + [node(var) for var in list(unnamed)])


def constraint_text(constraint: Constraint) -> str:
    left, right = operand_text(constraint.left), operand_text(constraint.right)
    if constraint.distance is None:
        return f"{left} = {right}"
    return f"{_name(constraint.distance)}({left}, {right}) <= {constraint.threshold!r}".removesuffix(".0")


def operand_text(operand: Operand) -> str:
    match operand:
        case Attribute(var=var, name=name):
            return f"{_name(var)}.{_name(name)}"
        case Entity(var=var):
            return f"id({_name(var)})"
        case Relation(var=var, type=link_type):
            return f"{_name(var)}->{_name(link_type)}"
        case Constant(value=dt.date() as value):
            return f'{"datetime" if isinstance(value, dt.datetime) else "date"}("{value.isoformat()}")'
        case Constant(value=value):
            return json.dumps(value, ensure_ascii=False)
        case Part(name="left", of=inner, length=length):
            return f"left({operand_text(inner)}, {length})"
        case Part(name=name, of=inner):
            return f"{name}({operand_text(inner)})"
        case Span(unit=unit, start=start, end=end, least=least):
            return f"{unit}_between({operand_text(start)}, {operand_text(end)}{f', {least}' if least else ''})"
        case Point(latitude=latitude, longitude=longitude):
            return f"point({operand_text(latitude)}, {operand_text(longitude)})"
        case Total(of=inner):
            return "count(*)" if inner is None else f"sum({operand_text(inner)})"
        case Arithmetic(operator=operator, left=left, right=right):
            sides = (f"({operand_text(s)})" if isinstance(s, Arithmetic) else operand_text(s) for s in (left, right))
            return f" {operator} ".join(sides)


def _condition_text(condition: Condition | Edge | Node) -> str:
    match condition:
        case Edge():
            return pattern_text(Pattern((), (condition,)))
        case Node():
            return pattern_text(Pattern((condition,)))
        case Equal(left=left, right=right):
            return f"{operand_text(left)} = {operand_text(right)}"
        case Member(value=value, of=of):
            return f"{operand_text(value)} IN {operand_text(of)}"
        case Overlap(left=first, right=second):
            return f"overlap({operand_text(first)}, {operand_text(second)})"
        case Known(of=of):
            return f"known({operand_text(of)})"


def _all_of(constraints: tuple[Constraint, ...]) -> str:
    return " AND ".join(map(constraint_text, constraints))


def _name(name: str) -> str:
    if re.fullmatch(r"[^\W\d]\w*", name) and name.upper() not in KEYWORDS:
        return name
    # JSON's escapes keep a rule on one line whatever the name holds.
    return "`" + json.dumps(name, ensure_ascii=False)[1:-1].replace("`", "``") + "`"
