import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import (
    Arithmetic,
    Attribute,
    Constant,
    Constraint,
    Edge,
    Entity,
    Node,
    Part,
    Pattern,
    Relation,
    Rule,
)
from graphmend.graph_schema.rules.text import rule_text

NAMES = st.sampled_from(["id", "or", "THEN", "true", "sum", "a b", "`", "\\u0060", "iffy", "android"]) | st.text(
    min_size=1
)
VARIABLES = st.sampled_from(["x", "y"])
VALUES = (
    st.text()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.booleans()
    | st.dates()
    | st.datetimes()
)
OPERANDS = st.recursive(
    st.builds(Attribute, VARIABLES, NAMES)
    | st.builds(Relation, VARIABLES, NAMES)
    | st.builds(Entity, VARIABLES)
    | st.builds(Constant, VALUES),
    lambda inner: (
        st.builds(Arithmetic, st.sampled_from("+-*/"), inner, inner)
        | st.builds(Part, st.just("left"), inner, st.integers(1, 9))
    ),
    max_leaves=4,
)
CONSTRAINTS = st.builds(Constraint, OPERANDS, OPERANDS) | st.builds(
    Constraint, OPERANDS, OPERANDS, NAMES, st.floats(0, 1e20)
)
ALL_OF = st.lists(CONSTRAINTS, min_size=1, max_size=2).map(tuple)
EDGES = st.lists(st.builds(Edge, VARIABLES, NAMES, VARIABLES, st.none() | NAMES), max_size=3).map(tuple)
PATTERNS = st.builds(
    Pattern, st.tuples(st.builds(Node, st.just("x"), NAMES), st.builds(Node, st.just("y"), NAMES)), EDGES
)


@given(st.builds(Rule, PATTERNS, st.just(((),)) | st.lists(ALL_OF, min_size=1, max_size=2).map(tuple), ALL_OF))
def test_any_rule_is_one_line_that_parses_back(rule):
    assert "\n" not in rule_text(rule)
    assert parse_rule(rule_text(rule)) == rule


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("FOR (x:A) IF x.a = 1", "the rule ends where one of these is needed: .*THEN"),
        ("FOR (x:A) THEN x.a == 1", "'=' stands at column 21"),
        ("FOR (x) THEN x.a = 1", "x has no label"),
        ("FOR (x:A) THEN x.a = sqrt(x.b)", r"sqrt\(...\) is no function"),
        ('FOR (x:A) THEN x.a = date("2020-13-01")', "a constant cannot be read"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(RuleError, match=cause):
        parse_rule(text)
