"""Reads the text form of rules."""

import datetime as dt
import json
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from graphmend.graph_schema.errors import RuleError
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
    Total,
)

GRAMMAR = r"""
rule: "FOR"i pattern ["IF"i premises] "THEN"i all_of
premises: all_of ("OR"i all_of)* -> listed
all_of: constraint ("AND"i constraint)* -> listed
pattern: path ("," path)*
path: node (step node)* -> listed
node: "(" name [":" name] ")"
step: "-[" [name] ":" name "]->" -> forward
    | "<-[" [name] ":" name "]-" -> backward
constraint: sum "=" sum -> equal
          | name "(" arguments ")" "<=" number -> within
?sum: product | sum PLUS product -> arithmetic | sum MINUS product -> arithmetic
?product: atom | product STAR atom -> arithmetic | product SLASH atom -> arithmetic
?atom: name "." name -> attribute
     | name "->" name -> relation
     | name "(" arguments ")" -> call
     | name "(" name ")" -> entity
     | name "(" STAR ")" -> count
     | "(" sum ")"
     | number
     | STRING -> text
     | "true"i -> true
     | "false"i -> false
arguments: sum ("," sum)* -> listed
number: [MINUS] NUMBER
name: NAME | QUOTED_NAME
PLUS: "+"
MINUS: "-"
STAR: "*"
SLASH: "/"
NAME: /[^\W\d]\w*/
QUOTED_NAME: /`([^`]|``)+`/
%import common.ESCAPED_STRING -> STRING
%import common.NUMBER
%import common.WS
%ignore WS
"""


def parse_rule(text: str) -> Rule:
    """
    >>> parse_rule("FOR (x:Shop), (y:Shop) IF x.zip = y.zip THEN x.city = y.city").conclusions[0].left
    Attribute(var='x', name='city')
    """
    try:
        rule: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise RuleError(_describe(error, text)) from None
    except ValueError as error:  # a date or an escape that is none
        raise RuleError(f"a constant cannot be read ({error})") from None
    assert isinstance(rule, Rule)
    return rule


@cache
def _parser() -> Lark:
    return Lark(GRAMMAR, start="rule", parser="lalr", transformer=_Builder())


def _describe(error: UnexpectedInput, text: str) -> str:
    if not isinstance(error, UnexpectedToken):
        return f"unexpected {text[error.pos_in_stream or 0]!r} at column {error.column}"
    terminals = (_parser().get_terminal(name) for name in error.accepts or error.expected if name != "$END")
    wanted = {t.pattern.value if t.pattern.type == "str" else f"a {t.name.split('_')[-1].lower()}" for t in terminals}
    found = "the rule ends" if error.token.type == "$END" else f"{str(error.token)!r} stands at column {error.column}"
    return f"{found} where one of these is needed: {'  '.join(sorted(wanted))}"


@v_args(inline=True)
class _Builder(Transformer[Token, Rule]):
    """Each method builds the part of a rule that the grammar gives its name."""

    def rule(self, pattern: Pattern, premises: Any, conclusions: tuple[Constraint, ...]) -> Rule:
        return Rule(pattern, premises or ((),), conclusions)

    def listed(self, *items: object) -> tuple[object, ...]:
        return items

    def pattern(self, *paths: tuple[Any, ...]) -> Pattern:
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
        nodes = []
        for var, label in sorted(labels.items()):
            if label is None:
                raise RuleError(f"{var} has no label; write ({var}:Label) once")
            nodes.append(Node(var, label))
        return Pattern(tuple(nodes), tuple(edges))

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
            'minute(d), left(text, 3), point(lat, lon), sum(n), count(*), id(x), date("2024-01-31") and datetime(...)'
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
