import random
import re
from itertools import combinations

import polars as pl
import pytest
from playwright.sync_api import expect

from graphmend.graph_schema.model.schema import Field, Link, Schema, Table, ValueType
from graphmend.graph_schema.model.verdict import ColumnVerdict, Verdict
from graphmend.graph_schema.store.journal.provenance import STORED, Run
from graphmend.imputer.trials.measures import Measured
from graphmend.services.report import charts, render_report
from graphmend.services.report.diagram import MOST_TABLES, draw_schema
from graphmend.services.report.standing import Standing
from tests.support import data, graphs, people
from tests.support.browser import MARKUP, fits_a_phone, open_page
from tests.support.servers import slow_on_neo4j

LISTS = {"holes": "imputations", "errors": "repairs", "links": "links", "duplicates": "duplicates"}
STICKING_OUT = """[...document.querySelectorAll("main :is(td, th, p, pre, svg)")]
    .filter(e => e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1).length"""


def standing_of(frozen, holes=(), verdicts=()):
    snapshot, names = frozen.snapshot, ["label", "property", "row", "value", "status", "reason"]
    holes = pl.concat(
        [pl.DataFrame(schema=STORED), pl.DataFrame(holes, {n: STORED[n] for n in names}, orient="row")], how="diagonal"
    )
    return Standing(Run.start("{}"), snapshot.schema, snapshot.frames, {}, holes, {}, [], {}, {}, list(verdicts))


def test_the_report_tells_the_run_on_any_screen_and_on_paper_and_markup_stays_text(cli, tmp_path):
    tables = data.shop()
    for row in tables["customers"] + tables["orders"]:
        row["<i>town"] = MARKUP + row.pop("town")
    for row in tables["orders"]:
        row["total"] = row["total"].replace(".", ",")
    tables["orders"][10]["<i>town"] = f"{MARKUP}Zwickau"
    records, _ = people.with_more(people.people(150), copies=(people.copied, 6))
    tables["staff"] = [{"staff_id": 700 + n} | record for n, record in enumerate(records)]
    truth = data.punch(tables, [("orders", 3, "<i>town"), ("orders", 30, "total"), ("customers", 9, "mood")])
    cli("clean", data.write_tables(tmp_path / "in", tables), "--out", tmp_path / "out", "--effort", "fast")
    with open_page() as page:
        page.goto((tmp_path / "out/report.html").as_uri())
        for section, text in [
            ("holes-tile", "2 filled"),
            ("links-tile", "None was found"),
            ("filled", "orders · order_id 30, row 30"),
            ("filled", f"total: {truth['orders', 30, 'total']}"),
            ("left", "customers.mood (1)"),
            ("schema .schema", "key: customer_id"),
            ("schema .schema", "customer_id → customers"),
            ("calibration", "Cells tested"),
            ("rules", "have the same <i>town"),
            ("errors", f"{MARKUP}Zwickau"),
            ("duplicates", "staff_id 85"),
            ("duplicates", "This list shows 4 of 6 groups"),
        ]:
            expect(page.locator(f"#{section}")).to_contain_text(text)
        assert page.locator("img, script, i:not([class]), [src], [href]:not([href^='#'])").count() == 0
        assert fits_a_phone(page)
        assert all(
            box["x"] + box["width"] <= 360 for box in (sure.bounding_box() for sure in page.locator(".sure").all())
        )
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 1000})  # A4, within its margins
        assert page.evaluate(STICKING_OUT) == 0
        expect(page.locator(".bar i").first).to_have_css("print-color-adjust", "exact")


def assert_counts_are_those_of_the_lists(out):
    report = (out / "report.html").read_text()
    for kind, name in LISTS.items():
        tile = re.search(rf'id="{kind}-tile".*?</section>', report, re.DOTALL)[0]
        told = {status: int(count) for status, count in re.findall(r'data-status="(\w+)">(\d+)', tile)}
        assert told == dict(pl.read_csv(out / f"{name}.csv", infer_schema=False)["status"].value_counts().rows())
    return report


@slow_on_neo4j
def test_counts_cover_the_whole_folder_after_reuse_and_after_decisions(cli, location, tmp_path):
    tables, out, store = data.shop(), tmp_path / "out", ("--store", location)
    data.punch(tables, [("orders", 3, "town"), *(("customers", row, "mood") for row in (5, 9, 11))])
    tables["orders"][10]["town"] += "x"
    clean = ("clean", data.write_tables(tmp_path / "in", tables), "--out", out, *store, "--effort", "fast")
    cli(*clean)
    tables["products"].append({"product_id": 31, "price": "1.00"})
    data.write_tables(tmp_path / "in", tables)
    assert "With earlier runs and reviews: Of 4 holes, 1 were applied, 3 suggested" in cli(*clean, "--reuse").out
    assert "customers.mood (3)" in assert_counts_are_those_of_the_lists(out)

    holes = pl.read_csv(out / "imputations.csv", infer_schema=False).filter(column="mood").head(2)
    holes.with_columns(status=pl.Series(["accepted", "rejected"])).write_csv(tmp_path / "holes.csv")
    pl.read_csv(out / "repairs.csv").with_columns(status=pl.lit("accepted")).write_csv(tmp_path / "repairs.csv")
    for name in ("holes.csv", "repairs.csv"):
        cli("decide", tmp_path / name, *store)
    cli("export", "--out", out, *store)
    report = assert_counts_are_those_of_the_lists(out)
    assert "5 findings: 3 settled, 1 to decide, 1 left as found" in report
    assert "Always taking the commonest value" in report


def test_many_tables_and_long_cells_keep_the_report_small_and_each_list_says_where_it_stops():
    column = [None, *("<" * 20_000 + letter for letter in "abcdefg")] * 15
    frozen = graphs.frozen(**{f"t{t}": {f"c{c}": column for c in range(3)} for t in range(45)})
    fields = frozen.snapshot.schema.fields
    holes = [
        (*field, row, "<" * 20_000 + str(field), status, "<" * 20_000 + str(field))
        for field in fields
        for row, status in enumerate(["applied"] * 10 + ["skipped"], 1)
    ]
    report = render_report(
        standing_of(frozen, holes, [ColumnVerdict(f, Verdict.UNCLEAR, 2, "<" * 20_000) for f in fields])
    )
    assert len(report.encode()) < 2_000_000
    assert {*re.findall(r"This list shows (\d+ of [\d,]+ \w+)", report)} == {
        "100 of 135 columns",
        "24 of 135 columns",
        "10 of 1,485 blanks",
    }


def test_charts_hold_the_right_numbers():
    standing, field = standing_of(graphs.frozen(t={"n": [None] * 3 + list(range(237))})), Field("t", "n")
    assert charts.hole_strip(standing.frames["t"], pl.Series([1, 2, 3])) == (120, [(0, 1.0), (1, 0.5)])
    cells = pl.DataFrame({"value": ["0", "0", "2", "9000"] * 3, "status": (["applied"] * 3 + ["suggested"]) * 3})
    bars = charts.distribution(standing, field, cells).bars
    assert (bars[0].applied, bars[-1].suggested, round(sum(bar.known for bar in bars), 9)) == (0.75, 0.25, 1)
    curves = [[(30, 1.0, 1.0), (5, 0.25, 0.2)], [(10, 0.9, 0.6)]]
    pooled = charts.calibration(Measured(0, 0, 0, None, None, curve) for curve in curves)
    assert pooled == [(5, 0.25, 0.2), (40, 0.975, 0.9)]


def tangled(size):
    """The first table has 14 links. There are cycles, links of a table to itself, and names that mean something."""
    rng, labels = random.Random(size), [f'"t{n}" -> <b>{"宽" * (n % 30)}' for n in range(size)]
    sources = [labels[0]] * 14 + rng.choices(labels, k=size)
    links = (Link(label, f"L{n}", rng.choice(labels), (f"c{n}",), ("id",)) for n, label in enumerate(sources))
    return Schema({label: Table(label, {"id": ValueType.INTEGER}, ("id",)) for label in labels}, tuple(links))


@pytest.mark.parametrize("size", [1, 15, 35])
def test_the_diagram_has_every_table_and_link_without_overlap(size, capfd):
    schema = tangled(size)
    boxes = draw_schema(schema, dict.fromkeys(schema.tables, 1)).boxes
    assert {box.label: len(box.arrows) for box in boxes} == {t: len(schema.links_from(t)) for t in schema.tables}
    for a, b in combinations(boxes, 2):
        assert a.x + a.width < b.x or b.x + b.width < a.x or a.y + a.height < b.y or b.y + b.height < a.y
    assert not capfd.readouterr().err


def test_a_diagram_that_leaves_tables_out_says_so():
    schema, frame = tangled(MOST_TABLES + 1), pl.DataFrame({"id": [1]})
    frames, holes = dict.fromkeys(schema.tables, frame), pl.DataFrame(schema=STORED)
    report = render_report(Standing(Run.start("{}"), schema, frames, {}, holes, {}, [], {}, {}, []))
    assert f"The picture shows {MOST_TABLES} of {MOST_TABLES + 1} tables" in report
