import polars as pl
from playwright.sync_api import expect

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict, Verdict
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.imputer.settings import Settings
from graphmend.imputer.trials.measures import Measured
from graphmend.services.outcome import Outcome
from graphmend.services.report import charts, render_report
from graphmend.services.report.diagram import draw_schema
from tests.support import data, graphs
from tests.support.browser import MARKUP, fits_a_phone, open_page


def test_the_report_tells_the_run_and_markup_stays_text(cli, tmp_path):
    tables = data.shop()
    for row in tables["customers"] + tables["orders"]:
        row["<i>town"] = MARKUP + row.pop("town")
    tables["orders"][10]["<i>town"] = f"{MARKUP}Zwickau"
    data.punch(tables, [("orders", 3, "<i>town"), ("orders", 30, "total"), ("customers", 9, "mood")])
    cli("clean", data.write_tables(tmp_path / "in", tables), "--out", tmp_path / "out", "--engine", "rules")
    with open_page() as page:
        page.goto((tmp_path / "out/report.html").as_uri())
        expect(page.locator("h1")).to_have_text("2 of 3 holes were filled")
        for section, text in {
            "filled": "orders.<i>town",
            "left": "customers.mood",
            "schema": "HAS_CUSTOMER",
            "holes": "total",
            "accuracy": "orders.total",
            "calibration": "Hidden cells",
            "values": MARKUP,
            "rules": "have the same <i>town",
            "errors": f"{MARKUP}Zwickau",
        }.items():
            expect(page.locator(f"#{section}")).to_contain_text(text)
        assert page.locator("img, script, i:not([class]), [src], [href]:not([href^='#'])").count() == 0
        assert fits_a_phone(page)


def test_many_tables_and_long_cells_keep_the_report_small():
    column = [None, *("<" * 20_000 + letter for letter in "abcdefg")] * 15
    frozen = graphs.frozen(**{f"t{t}": {f"c{c}": column for c in range(3)} for t in range(45)})
    holes = [
        (*field, "<" * 20_000 + str(field), status, "<" * 20_000 + str(field))
        for field in frozen.snapshot.schema.fields
        for status in ("applied", "skipped")
    ]
    decisions = pl.DataFrame(holes, ["label", "property", "value", "status", "reason"], orient="row")
    verdicts = [ColumnVerdict(field, Verdict.UNCLEAR, 2, "<" * 20_000) for field in frozen.snapshot.schema.fields]
    outcome = Outcome(
        Run.start(""),
        Settings(),
        frozen,
        [],
        decisions.with_columns(confidence=1.0, low=0.0, high=0.0, cause=pl.lit("breaks_rule")),
        {},
        verdicts,
        [],
    )
    assert len(render_report(outcome).encode()) < 2_000_000


def test_charts_hold_the_right_numbers():
    frozen = graphs.frozen(t={"n": [None] * 3 + list(range(237))})
    field = Field("t", "n")
    assert charts.hole_strip(frozen.snapshot, field) == (120, [(0, 1.0), (1, 0.5)])
    cells = pl.DataFrame({"value": ["0", "0", "2", "9000"], "status": ["applied"] * 3 + ["suggested"]})
    bars = charts.distribution(frozen.snapshot.values(field), frozen.profile[field], cells).bars
    assert (bars[0].applied, bars[-1].suggested, round(sum(bar.known for bar in bars), 9)) == (0.75, 0.25, 1)
    curves = [[(30, 1.0, 1.0), (5, 0.25, 0.2)], [(10, 0.9, 0.6)]]
    pooled = charts.calibration(Measured(0, 0, 0, None, None, curve) for curve in curves)
    assert pooled == [(5, 0.25, 0.2), (40, 0.975, 0.9)]


def test_the_diagram_runs_from_children_to_parents_without_overlap():
    tables = {name: pl.DataFrame(rows).to_dict() for name, rows in data.shop().items()}
    boxes = {box.table.label: box for box in draw_schema(graphs.frozen(**tables).snapshot).boxes}
    assert boxes["lines"].x < boxes["orders"].x == boxes["products"].x < boxes["customers"].x
    upper, lower = sorted([boxes["orders"], boxes["products"]], key=lambda box: box.y)
    assert upper.y + upper.height < lower.y
