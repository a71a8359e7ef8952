"""Verdicts, placeholders and the user's answers, through the interfaces."""

import json
import random

import pandas as pd
import pytest

import graphmend
from graphmend.graph_schema.store import open_store
from graphmend.services.review.review_list import Decision, Filter, ReviewList
from tests.support import data
from tests.support.reviewing import page_of
from tests.support.servers import slow_on_neo4j

FAST = ("--effort", "fast")


@pytest.fixture
def visits(tmp_path):
    """The ward gives the rest. A third lack their floor at random, and only those who stayed have a bed fee."""
    rng, rows = random.Random(0), []
    for number in range(1, 301):
        ward, stay = rng.randrange(8), rng.choice(["night", "night", "day"])
        row = {"id": number, "ward": f"W{ward}", "stay": stay, "floor": "" if rng.random() < 0.3 else ward // 2}
        row |= {"bed_fee": 40 + ward if stay == "night" and number % 50 else ""}
        rows.append(row | {"wing": "" if number % 31 == 0 else "Unknown" if number % 3 == 0 else f"wing {ward % 3}"})
    return data.write_tables(tmp_path / "in", {"visits": rows}), rows


def outcomes(out, column):
    return {(line["blank"], line["status"]) for cell, line in data.imputations(out).items() if cell[2] == column}


@slow_on_neo4j
def test_every_interface_gives_the_verdicts_and_asks_once(cli, visits, location, tmp_path):
    out = tmp_path / "out"
    summary = cli("clean", visits[0], "--out", out, "--store", location, *FAST).out
    assert outcomes(out, "floor") == {("unclear", "suggested")}
    assert outcomes(out, "bed_fee") == {("meant", "skipped"), ("missing", "applied")}
    assert all(line["value"] and float(line["confidence"]) > 0.9 for line in data.imputations(out).values())
    profiles = [cli("profile", *source).out for source in ([visits[0]], ["--store", location])]
    for text in (summary, (out / "report.html").read_text(), *profiles):
        assert "rows where stay is day" in text
        assert text.count("Do the unclear blanks of visits.floor have a true value?") == 1
        assert "Unknown" in text
    stored = "MATCH (i:Imputation) RETURN DISTINCT i.blank AS blank ORDER BY blank"
    found = json.loads(cli("query", stored, "--store", location, "--format", "json").out)
    assert [row["blank"] for row in found] == ["meant", "missing", "unclear"]
    with open_store(location) as store:
        review_list = ReviewList(store)
        assert [field[:2] for field in page_of(review_list, kind="holes", status="suggested")["fields"]] == [
            ("visits", "floor")
        ]
        assert page_of(review_list, kind="holes", status="suggested", least=0)["total"] == 0


def test_a_placeholder_stays_and_is_no_evidence(cli, visits, tmp_path):
    source, rows = visits
    assert "'Unknown' in 97 " in cli("clean", source, "--out", tmp_path / "out", *FAST).out
    expected = [row["wing"] or f"wing {int(row['ward'][1]) % 3}" for row in rows]
    assert [row["wing"] for row in data.read_rows(tmp_path / "out/tables/visits.csv")] == expected


@slow_on_neo4j
def test_blanks_can_stand_for_a_value_and_be_meant_under_a_condition(cli, visits, location, tmp_path):
    (source, rows), out = visits, tmp_path / "out"
    answers = ["--blank-is", "bed_fee=0", "--leave-if", "floor:ward=W0", "--leave-if", "floor:ward=W1"]
    assert "unclear" not in cli("clean", source, "--out", out, "--store", location, *answers, *FAST).out
    cleaned = data.read_rows(out / "tables/visits.csv")
    assert [row["bed_fee"] for row in cleaned] == [str(row["bed_fee"] or 0) for row in rows]
    floors = [str(row["floor"] if row["ward"] < "W2" else int(row["ward"][1]) // 2) for row in rows]
    assert [row["floor"] for row in cleaned] == floors
    cli("undo", "--store", location)
    cli("export", "--store", location, "--out", tmp_path / "back")
    assert (tmp_path / "back/tables/visits.csv").read_bytes() == (source / "visits.csv").read_bytes()


def test_the_file_and_python_say_the_same(visits):
    source, _ = visits
    by_arguments = graphmend.clean(source, blank_is={"floor": 9}, leave_if={"floor": {"stay": "day"}}, effort="fast")
    (source / "graphmend.toml").write_text('[tables.visits.columns]\nfloor = { blank_is = 9, meant_if.stay = "day" }')
    table = graphmend.clean(source, effort="fast").tables["visits"]
    pd.testing.assert_frame_equal(table, by_arguments.tables["visits"])
    assert set(table.stay[table.floor.isna()]) == {"day"}
    assert set(table.stay[table.floor == 9]) == {"night"}


@slow_on_neo4j
def test_a_few_decisions_in_a_review_answer_the_question(cli, visits, location, tmp_path):
    command = ("clean", visits[0], "--out", tmp_path / "out", "--store", location, *FAST)
    cli(*command)
    with open_store(location) as store:
        review_list = ReviewList(store)
        for cell in page_of(review_list, kind="holes", status="suggested")["cells"][:5]:
            review_list.decide(Decision("accept", Filter(id=cell["id"])))
    assert "A person gave 5 such blanks a value" in cli(*command).out
    assert outcomes(tmp_path / "out", "floor") == {("unclear", "accepted"), ("missing", "applied")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--blank-is floor", "is not COLUMN=VALUE"),
        ("--blank-is floor=none", "visits.floor cannot hold 'none'. Give a whole number"),
        ("--blank-is floor=", "cannot stand for an empty text"),
        ("--blank-is floor=0 --leave floor", "both filled and left"),
        ("--leave-if floor=day", "is not COLUMN:OTHER=VALUE"),
        ("--leave-if floor:sty=day", "names the column 'sty'"),
        ("--leave-if floor:id=day", "visits.id cannot hold 'day'"),
    ],
)
def test_a_wrong_answer_is_refused_before_anything_is_written(cli, visits, tmp_path, options, message):
    cli("clean", visits[0], "--out", tmp_path / "out", *options.split(), error=message)
    assert not (tmp_path / "out").exists()
