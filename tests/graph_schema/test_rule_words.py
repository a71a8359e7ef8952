import polars as pl
import pytest

from graphmend.graph_schema.model.decision import GROUNDS
from graphmend.graph_schema.reasons import with_reasons
from graphmend.graph_schema.rules.words import text_in_words
from tests.support import graphs

SCHEMA = graphs.frozen(t={"a": [1, 2]}).snapshot.schema


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "FOR (x:t), (y:t) IF x.a = y.a AND x.b = y.b OR edit(x.c, y.c) <= 1 THEN x.d = y.d",
            "Rows of t with the same a and b, or c within 1 typo have the same d.",
        ),
        ('FOR (x:t) IF x.a = "new" THEN x.b = 0', 'In rows of t where a is "new", b is 0.'),
        ("FOR (x:t), (y:t) IF x.a = y.a THEN id(x) = id(y)", "Rows of t with the same a are duplicates."),
        ("FOR (x:t), (y:u) IF x.a = y.b THEN id(x) = id(y)", "Rows of t and u are duplicates where t.a is u.b."),
        (
            "FOR (a)-[:wrote]->(y), (x) IF x.town = a.town THEN (x)-[:read]->(y)",
            "One thing tends to be linked by read to another "
            "if it has the same town as something that is linked by wrote to that other.",
        ),
        (
            'FOR (x:Prize), (y:Book) IF id(x) = "p1" AND "sad" IN y.tags THEN (x)-[:honours]->(y)',
            'A Book tends to be linked by honours from Prize "p1" if it has "sad" among its tags.',
        ),
        (
            "FOR (x)-[:wrote]->(a) THEN (x:Author)",
            "Something tends to have the label Author if it is linked by wrote to something.",
        ),
        (
            "FOR (x)-[:has]->(a:Song)-[:on]->(b:Album)<-[:on]-(y:Song) THEN (x)-[:has]->(y)",
            "One thing tends to be linked by has to a Song if it is linked by has to another Song "
            "that is linked by on to the same Album as the Song in question.",
        ),
        ("FOR (x:t) THEN x.a = (x.b + x.c) * 2", "In t, a is (b + c) * 2."),
        (
            "FOR (x:t)-[:OF]->(y:u) THEN y.total = sum(x.price * x.count)",
            "In linked rows of t and u, u.total is the sum of t.price * t.count.",
        ),
        (
            "FOR (x:t)-[:NEXT]->(y:t) THEN x.end = y.start",
            "In linked rows of t, the first row's end is the second row's start.",
        ),
        (
            "FOR (x:t), (y:t) IF left(x.a, 1) = left(y.a, 1) THEN diff(x.b, y.b) <= 2398000",
            "Rows of t with the same first character of a have b within 2,398,000.",
        ),
        (
            "FOR (x:t)-[:OF]->(a:u), (y:t)-[:OF]->(b:u) IF id(a) = id(b) OR a.kind = b.kind THEN x.price = y.price",
            "Rows of t with the same u, or the same u.kind have the same price.",
        ),
    ],
)
def test_rules_read_as_sentences(text, words):
    assert text_in_words(text, SCHEMA) == words


def test_a_reason_is_worded_from_its_cause_and_what_that_refers_to():
    rule = "FOR (x:t) THEN x.a = 1"
    rows = [
        ("sure", "Few are blank.", None, "the rule", rule, 1.5),
        ("breaks_rule", "Few are blank.", rule, None, None, None),
        ("unclear", "Many are blank.", rule, "rows with the same rule FOR", None, None),
    ]
    decisions = pl.DataFrame(rows, ["cause", *GROUNDS], orient="row")
    assert with_reasons(decisions, SCHEMA)["reason"].to_list() == [
        "From the rule: In t, a is 1. It counts as right within 1.5 of the truth.",
        "Every likely value breaks a rule that has no exception: In t, a is 1.",
        "The run held it back: it is unclear whether the cell should have a value. Many are blank. "
        "From rows with the same rule FOR.",
    ]
