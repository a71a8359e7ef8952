"""Each piece of advice is run as printed, and must do what it promised."""

import random
import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest

import graphmend
from graphmend.graph_schema.store import open_store
from tests.support import data, people, rdf

ADVICE = re.compile(r"\. (Fills|Repairs|Adds|Merges) (?:about )?(\d+) .*\n  (graphmend .*)")
FILES = {"Fills": "imputations", "Repairs": "repairs", "Adds": "links", "Merges": "duplicates"}


def parcels():
    """A weight, an id and a date all follow the size closely. A depot has a town, and mostly one van."""
    rng, rows = random.Random(0), []
    for n in range(400):
        size, depot = rng.uniform(0, 100), rng.randrange(8)
        rows.append(
            {
                "parcel_id": n,
                "size": round(size, 2),
                "net weight": round(2 * size + rng.gauss(0, 1), 2),
                "batch_no": round(100 * size + rng.gauss(0, 40)),
                "packed": (1920 + round(size + rng.gauss(0, 1))) * 10_000 + rng.randint(1, 12) * 100 + 9,
                "depot": f"depot {'abcdefgh'[depot]}",
                "town": ["Leeds", "Chemnitz", "Rotterdam", "Valencia"][depot % 4] if rng.random() > 0.3 else None,
                "van": f"van {depot if rng.random() < 0.82 else rng.randrange(8)}",
            }
        )
    for name in ("net weight", "batch_no", "packed", "van"):
        for row in rng.sample(rows, 20):
            row[name] = None
    next(row for row in rows if row["town"] == "Chemnitz")["town"] = "Chemmitz"
    return {"it's": rows}


def follow_all(cli, source, *options):
    """Give the options that were advised."""

    def written(verb):
        return len(pl.read_csv(f"my out/{FILES[verb]}.csv", infer_schema=False).filter(status="applied"))

    said = cli("clean", source, "--out", "my out", "--effort", "fast", *options).out
    shutil.copytree("my out", "before")
    report, advised = Path("my out/report.html").read_text(), []
    for verb, promised, command in ADVICE.findall(said):
        assert command.replace("'", "&#39;").replace('"', "&#34;") in report
        before, words = written(verb), shlex.split(command)
        again = cli(*words[1:]).out
        assert written(verb) - before == pytest.approx(int(promised), rel=0.1 if verb == "Fills" else 0)
        assert f"{command}\n" not in again
        advised.append(" ".join(words[-2:]))
        if "--tolerance" in words:
            within = f"within {words[-1].rpartition('=')[2]} of the truth"
            for text in (again, *(Path("my out", name).read_text() for name in ("report.html", "imputations.csv"))):
                assert within in text
        shutil.rmtree("my out")
        shutil.copytree("before", "my out")
    return advised


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_advice_about_cells_has_its_effect_and_no_id_or_date_gets_a_tolerance(cli, tmp_path):
    advised = follow_all(cli, data.write_tables(tmp_path / "in", parcels()), "--leave-if", "size:depot=x")
    assert [re.sub(r"[ =][\d.]+$", "", option) for option in advised] == [
        "--fix errors",
        "--tolerance it's.net weight",
        "--fill it's.town",
        "--min-confidence",
    ]


def test_advice_to_merge_has_its_effect(cli, tmp_path):
    records, _ = people.with_more(people.people(150), copies=(people.copied, 6))
    assert follow_all(cli, data.write_tables(tmp_path / "in", {"staff": records}), "--only", "duplicates") == [
        "--fix duplicates"
    ]


def test_advice_to_add_links_has_its_effect(cli, tmp_path):
    lines = [line for line in rdf.library() if line not in (":w3 :wrote :b6 .", ":b20 :author :w10 .")]
    assert follow_all(cli, rdf.write_turtle(tmp_path / "books.ttl", lines), "--only", "links") == ["--fix links"]


def test_a_run_that_only_suggests_is_advised_to_write_and_python_gets_a_call(shop):
    folder, _ = shop
    report = graphmend.clean(folder, fix="none", only="holes", effort="fast").report
    [(promised, call)] = re.findall(r"Fills (\d+) blanks.*?<code>(.*?)</code>", report, re.DOTALL)
    result = eval(call.replace("&#39;", "'"), {"graphmend": graphmend, "data": folder})
    assert (result.imputations["status"] == "applied").sum() == int(promised)
    assert "--store" not in report


def test_a_guest_graph_is_advised_to_apply_and_its_rows_go_by_their_key(cli, neo4j_location):
    shops = [
        {"id": 100 + n, "postcode": f"P{n % 5}", "town": f"town {n % 5}" if n % 31 != 1 else None} for n in range(90)
    ]
    with open_store(neo4j_location) as store:
        store.run("UNWIND $shops AS shop CREATE (n:Shop) SET n = shop", shops=shops)
    said = cli("clean", "--store", neo4j_location, "--out", "out", "--effort", "fast").out
    [(_, promised, command)] = ADVICE.findall(said)
    assert "Shop · id 101<" in Path("out/report.html").read_text()
    assert f"{promised} were applied" in cli(*shlex.split(command)[1:]).out
    assert promised == "3"
