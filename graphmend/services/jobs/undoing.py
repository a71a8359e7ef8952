"""Taking back some of the applied values: one cell's, one column's or one rule's."""

import logging

import polars as pl

from graphmend.graph_schema.errors import InputError, RuleError
from graphmend.graph_schema.model.config import find_fields
from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.cell_reviews import IS_REPAIR, as_cell_records
from graphmend.graph_schema.store.journal.changes.records import read_changes
from graphmend.graph_schema.store.journal.changes.writing import take_back_changes
from graphmend.graph_schema.store.journal.provenance import read_stored
from graphmend.graph_schema.store.journal.rules import read_rule_texts
from graphmend.graph_schema.store.journal.undo import TAKEN_BACK, Undone, checked_run, take_back
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.services.recheck.fingerprints import RuleReads, parsed_rule

log = logging.getLogger(__name__)


def undo_values(
    store: Store, schema: Schema, run: str | None, columns: list[str], rows: list[str], rules: list[str]
) -> Undone:
    """Take back the values that fit all that is named. Without a run, those of any run."""
    fields = [field for name in columns for field in find_fields(schema, name)]
    if rows and len({field.label for field in fields}) != 1:
        raise InputError("--row needs a --column of one table, as in --column Invoice.BillingCity --row 12.")
    of_run = {"run": checked_run(store, run)} if run else {}
    holes = read_stored(store, schema, [*TAKEN_BACK, "rule"], status=Status.APPLIED, **of_run)
    repairs = read_changes(store, kind=Kind.ERRORS, status=Status.APPLIED, **of_run)
    cells = as_cell_records(holes, repairs, read_rule_texts(store))
    if fields:
        named = pl.DataFrame(fields, ["label", "property"], orient="row")
        cells = cells.join(named, on=named.columns, how="semi")
    if rows:
        address = layout_of(schema).address
        cells = cells.filter((at := pl.col(address).cast(pl.String)).is_in(rows))
        for row in sorted({*rows} - {*cells.select(at).to_series()}):
            raise InputError(
                f"No applied value of {', '.join(columns)} has the {address} {row}. "
                "To take back an accepted one, use `graphmend review` or `graphmend decide`."
            )
    links = read_changes(store, kind=Kind.LINKS, status=Status.APPLIED, **of_run)
    cited = pl.col("rule").replace(read_rule_texts(store))
    links = links.clear() if fields else links.filter(pl.col("rule").is_in(rules) | cited.is_in(rules))
    if rules:
        of_links = {*links["rule"], *links.select(cited).to_series()}
        cells = _citing(store, schema, cells, [rule for rule in rules if rule not in of_links])
    if cells.is_empty() and links.is_empty():
        raise InputError("No applied value fits these options. imputations.csv, repairs.csv and links.csv list them.")
    log.info("Taking back %d values and %d links", len(cells), len(links))
    removed = take_back_changes(store, schema, pl.concat([cells.filter(IS_REPAIR).select(links.columns), links]))
    removed += take_back(store, schema, cells.filter(~IS_REPAIR))
    return Undone(run, removed, len(cells) + len(links) - removed)


def _citing(store: Store, schema: Schema, cells: pl.DataFrame, rules: list[str]) -> pl.DataFrame:
    """A later mining may have joined a rule with another, so a value also counts if it came from a part of it."""
    texts = read_rule_texts(store)
    for rule in (rule for rule in rules if rule not in {*texts, *texts.values()}):
        raise RuleError(f"No rule has the id or text {rule!r}. `graphmend rules` lists them.")
    named = {texts.get(rule, rule) for rule in rules}
    parts = {part for text in named for part in parsed_rule(text).dependencies}
    cited = cells.select("label", "property", "rule").drop_nulls().unique()
    fits = [
        text in named or RuleReads.of(schema, parsed_rule(text), Field(label, name)).uses_any(parts)
        for label, name, text in cited.rows()
    ]
    return cells.join(cited.filter(pl.Series(fits, dtype=pl.Boolean)), on=cited.columns, how="semi")
