"""Reads the text form of rules."""

from functools import cache
from typing import Any

from lark import Lark, UnexpectedInput, UnexpectedToken

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.rules.builder import RuleBuilder
from graphmend.graph_schema.rules.link_rule import LinkRule
from graphmend.graph_schema.rules.rule import (
    Rule,
)

GRAMMAR = r"""
rule: "FOR"i pattern ["IF"i premises] "THEN"i all_of
link_rule: "FOR"i open_pattern ["IF"i conditions] "THEN"i (path | member)
open_pattern: path ("," path)*
conditions: condition ("AND"i condition)* -> listed
?condition: sum "=" sum -> same | member | name "(" arguments ")" -> test
member: value "IN"i sum
?value: name "." name -> attribute | name "(" arguments ")" -> call | constant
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
     | constant
?constant: number | STRING -> text | "true"i -> true | "false"i -> false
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
    if isinstance(rule := parse_any_rule(text), LinkRule):
        raise RuleError("it concludes a link, where a rule about values is needed")
    return rule


def parse_any_rule(text: str) -> Rule | LinkRule:
    """
    >>> parse_any_rule("FOR (y)-[:KNOWS]->(x) THEN (x)-[:KNOWS]->(y)").then
    Edge(source='x', type='KNOWS', target='y', var=None)
    """
    try:
        rule: Rule | LinkRule = _parsed(text, "rule")
    except RuleError as error:
        try:
            rule = _parsed(text, "link_rule")
        except RuleError:
            raise error from None
    return rule


def _parsed(text: str, start: str) -> Any:
    try:
        return _parser(start).parse(text)
    except UnexpectedInput as error:
        raise RuleError(_describe(error, text, start)) from None
    except ValueError as error:  # a date or an escape that is none
        raise RuleError(f"a constant cannot be read ({error})") from None


@cache
def _parser(start: str) -> Lark:
    return Lark(GRAMMAR, start=start, parser="lalr", transformer=RuleBuilder())


def _describe(error: UnexpectedInput, text: str, start: str) -> str:
    if not isinstance(error, UnexpectedToken):
        return f"unexpected {text[error.pos_in_stream or 0]!r} at column {error.column}"
    terminals = (_parser(start).get_terminal(name) for name in error.accepts or error.expected if name != "$END")
    wanted = {t.pattern.value if t.pattern.type == "str" else f"a {t.name.split('_')[-1].lower()}" for t in terminals}
    found = "the rule ends" if error.token.type == "$END" else f"{str(error.token)!r} stands at column {error.column}"
    return f"{found} where one of these is needed: {'  '.join(sorted(wanted))}"
