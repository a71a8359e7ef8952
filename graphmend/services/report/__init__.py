"""`report.html`: one file with no script and no link out. Each list is capped, and says so where it stops."""

import shlex

import msgspec
import polars as pl

from graphmend import __version__
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import ROW, Field, to_text
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.rules.words import in_words
from graphmend.imputer.settings import Settings
from graphmend.services.report import examples
from graphmend.services.report.charts import calibration, distribution, hole_strip
from graphmend.services.report.diagram import draw_schema, key_of, link_text
from graphmend.services.report.overview import tallies
from graphmend.services.report.standing import Standing
from graphmend.services.summary import by_group, by_urgency, on_hidden_cells, question_about, why_left
from graphmend.services.templates import TEMPLATES

LISTED = 100
"""Of columns, tables and notes."""
CHARTED_COLUMNS = 24
LISTED_RULES = 12


def render_report(standing: Standing) -> str:
    schema, rules = standing.schema, [record for record in standing.rules if record.enabled]
    sizes = {label: len(standing.frames[label]) for label in schema.tables} | standing.sizes
    return TEMPLATES.get_template("report/report.html").render(
        version=__version__,
        standing=standing,
        most=LISTED,
        tallies={tally.kind: tally for tally in tallies(standing)},
        review=standing.store and shlex.join(["graphmend", "review", "--store", standing.store]),
        sizes=sizes,
        diagram=draw_schema(schema, sizes),
        keys={label: key_of(schema, label) for label in sizes},
        links={label: list(map(link_text, schema.links_from(label))) for label in sizes},
        rules=[(in_words(r.rule, schema), rule_text(r.rule), r.strength) for r in rules[:LISTED_RULES]],
        rule_count=len(rules),
        **_about_holes(standing),
        **_about_other_kinds(standing),
    )


def _about_holes(standing: Standing) -> dict[str, object]:
    least = msgspec.json.decode(standing.run.settings, type=Settings).min_confidence
    counted = by_group(standing.holes, "label", "property")
    columns = {Field(c["label"], c["property"]): c for c in counted.head(LISTED).to_dicts()}
    cells = standing.holes.select("label", "property", "row", "key", "value", "status")
    parts = cells.partition_by("label", "property", as_dict=True)
    measures = {field: standing.measures[field] for field in columns if field in standing.measures}
    charts = {field: distribution(standing, field, parts[field]) for field in list(columns)[:CHARTED_COLUMNS]}
    networks: dict[str, list[str]] = {}
    for field, measured in measures.items():
        for engine, fate in measured.engines.items():
            networks.setdefault(f"{engine.upper()}: {fate}", []).append(str(field))
    return {
        "least": least,
        "columns": columns,
        "column_count": len(counted),
        "tried": {of: on_hidden_cells(m, standing.tolerances.get(str(of), 0)) for of, m in measures.items()},
        "filled": examples.filled_cells(standing),
        "causes": why_left(standing.holes, least),
        "verdicts": by_urgency(standing.verdicts),
        "question": question_about(standing.verdicts),
        "strips": {
            field: hole_strip(standing.frames[field.label], _rows_of(standing, field, parts[field]))
            for field in standing.schema.fields
            if field in columns
        },
        "calibration": calibration(measures.values()),
        "charts": {field: chart for field, chart in charts.items() if chart},
        "networks": networks,
    }


def _rows_of(standing: Standing, field: Field, holes: pl.DataFrame) -> pl.Series:
    """A sample has its own numbers for its rows."""
    if not standing.sizes:
        return holes["row"]
    frame = standing.frames[field.label]
    return frame[ROW].filter(to_text(frame[standing.schema.tables[field.label].identity]).is_in(holes["key"].implode()))


def _about_other_kinds(standing: Standing) -> dict[str, object]:
    lines = {kind: listed.lines for kind, listed in standing.listed.items() if len(listed.lines)}
    told: dict[str, object] = {}
    if (repairs := lines.get(Kind.ERRORS)) is not None:
        told["suspects"] = examples.suspect_cells(standing, repairs)
    if (links := lines.get(Kind.LINKS)) is not None:
        told["missing"] = examples.missing_links(links)
    if (records := lines.get(Kind.DUPLICATES)) is not None:
        told["groups"], told["group_count"] = examples.duplicate_groups(standing, records), records["entity"].n_unique()
    return told
