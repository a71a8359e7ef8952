"""A review of links from a file. All its lines are checked against the store before any link is added."""

import logging
from pathlib import Path

import polars as pl

from graphmend.graph_schema.errors import ConstraintError
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal.changes.links import IS_DOUBTED_LINK, IS_LINK
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import decide_changes
from graphmend.services.link_names import TRIPLE, named_links
from graphmend.services.review.decision_file import Decided, Form, Mistake, read_decision_file, refuse, unguarded

log = logging.getLogger(__name__)
TABLES = ["start_table", "end_table"]
LINKS = Form((*TRIPLE, "status"), tuple(TABLES))


def decide_links(store: Store, path: Path) -> Decided:
    lines, _, mistakes = read_decision_file(path, LINKS)
    schema = read_catalog(store).schema
    stored = named_links(read_changes(store, kind=Kind.LINKS).filter(IS_LINK), schema)
    lines = lines.select(
        "line", unguarded(pl.col(TRIPLE)), unguarded(pl.col(TABLES)).name.prefix("given_"), new_status="status"
    )
    fits = ((pl.col(f"given_{end}").fill_null("") == "") | (pl.col(f"given_{end}") == pl.col(end)) for end in TABLES)
    links = lines.join(stored, on=TRIPLE).filter(*fits).sort("line")

    def note(some: pl.DataFrame, text: str) -> None:
        mistakes.extend(Mistake(line, text) for line in some["line"].unique())

    note(
        lines.join(links, on="line", how="anti"),
        "No run has listed this link. Use the latest links.csv, and check that no spreadsheet has respelled its keys.",
    )
    note(links.filter(pl.col("line").is_duplicated()), f"Several links fit this line. Keep {' and '.join(TABLES)}.")
    note(
        links.filter(pl.col("new_status") != pl.col("new_status").first().over("id")),
        "An earlier line decides this link otherwise.",
    )
    refuse(path, mistakes)

    links = links.unique("id", maintain_order=True)
    wanted = links.filter(pl.col("status") != pl.col("new_status"))
    moved = decide_changes(store, schema, wanted.with_columns(new_value="value"))
    log.info("%s decided %d links", path, len(moved.changes))
    if moved.refusals:
        raise ConstraintError(
            f"{len(moved.refusals):,} links stay as they were, and the rest were decided. {moved.refusals[0].error}"
        )
    accepted, decided = len(moved.changes.filter(status=Status.ACCEPTED)), len(moved.changes)
    return Decided(accepted, decided - accepted, len(links) - len(wanted), len(wanted) - decided, "links")


def doubted_links_among(
    store: Store, schema: Schema, lines: pl.DataFrame, mistakes: list[Mistake]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of the lines of repairs.csv: those about cells, and the doubted relationships that are now said to be right."""
    doubted = named_links(read_changes(store, kind=Kind.LINKS).filter(IS_DOUBTED_LINK), schema)
    named = {"start_table": "table", "start": "key", "type": "column", "end": "old"}
    given = lines.select("line", **{to: unguarded(pl.col(name)) for to, name in named.items()}, new_status="status")
    links = given.with_columns(pl.col("start_table").fill_null("")).join(doubted, on=list(named))
    for line in links.filter(new_status=Status.ACCEPTED)["line"]:
        mistakes.append(
            Mistake(line, "graphmend removes no relationship. Remove it in your source, or reject the line.")
        )
    confirmed = links.filter(pl.col("status") != pl.col("new_status")).unique("id").with_columns(new_value="value")
    return lines.join(links, on="line", how="anti").drop("old"), confirmed
