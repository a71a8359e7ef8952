"""`report.html`: one file with no script and no link out. Each list is capped, which bounds its size and its cost."""

from typing import TYPE_CHECKING

import polars as pl

from graphmend import __version__
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.rules.words import in_words
from graphmend.services.report.charts import calibration, distribution, hole_strip
from graphmend.services.report.diagram import draw_schema
from graphmend.services.summary import by_property, by_urgency, question_about, why_left
from graphmend.services.templates import TEMPLATES

if TYPE_CHECKING:
    from graphmend.services.outcome import Outcome

LISTED_PROPERTIES = 100
CHARTED_PROPERTIES = 24
LISTED = 12


def render_report(outcome: "Outcome") -> str:
    snapshot, decisions = outcome.prepared.snapshot, outcome.decisions
    properties = by_property(decisions)
    listed = {Field(p["label"], p["property"]): p for p in properties.head(LISTED_PROPERTIES).to_dicts()}
    cells = decisions.select("label", "property", "value", "status").drop_nulls("value")
    values = cells.partition_by("label", "property", as_dict=True)
    rules = [record for record in outcome.rules if record.enabled]
    return TEMPLATES.get_template("report/report.html").render(
        version=__version__,
        outcome=outcome,
        totals={name: properties[name].sum() for name in ("holes", "applied", "suggested", "skipped")},
        expected_right=decisions.filter(status="applied")["confidence"].mean(),
        properties=listed,
        filled=properties.filter(pl.col("applied") > 0)
        .sort("applied", descending=True, maintain_order=True)
        .head(LISTED)
        .to_dicts(),
        unlisted=len(properties) - len(listed),
        causes=why_left(outcome),
        verdicts=by_urgency(outcome.verdicts)[:LISTED_PROPERTIES],
        question=question_about(outcome.verdicts),
        diagram=draw_schema(snapshot),
        sizes={label: len(frame) for label, frame in snapshot.frames.items()},
        strips={field: hole_strip(snapshot, field) for field in snapshot.schema.fields if field in listed},
        calibration=calibration(outcome.measures.values()),
        distributions={
            field: distribution(snapshot.values(field), outcome.prepared.profile[field], values[field])
            for field in [field for field in listed if field in values][:CHARTED_PROPERTIES]
        },
        rules=[(in_words(r.rule, snapshot.schema), rule_text(r.rule), r.strength) for r in rules[:LISTED]],
        rule_count=len(rules),
        kinds=[(kind, of, of.finder.examples(of.lines).head(LISTED)) for kind, of in outcome.listed.items()],
    )
