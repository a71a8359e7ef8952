"""Time reading the snapshot from Neo4j, and writing values with their provenance, against hand-written driver code.

    python -m benchmarks.bolt --rows 100000 --rounds 3

The hand-written side knows the schema, trusts the types, and expects no earlier run. It takes the same locks, and
leaves the same graph. The sides take turns on one server, and the best round of each counts.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import neo4j
import polars as pl

from benchmarks import inputs
from benchmarks.common import empty_store, show
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.reasons import with_reasons
from graphmend.graph_schema.store import Store, open_store
from graphmend.graph_schema.store.base import stored_donors
from graphmend.graph_schema.store.journal.provenance import Run, write_decisions
from graphmend.graph_schema.store.journal.rules import save_rules
from graphmend.graph_schema.store.journal.snapshots import read_snapshot
from graphmend.graph_schema.store.journal.undo import undo_run
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.imputer.settings import Effort, Settings
from graphmend.loaders.dataset import read_dataset
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.jobs.loading import load_dataset
from graphmend.services.jobs.reading import prepare_graph
from graphmend.services.jobs.rule_search import mine_rules

PAGE_ROWS = 20_000
BATCH_ROWS = 10_000


def read_by_hand(session: neo4j.Session, schema: Schema) -> int:
    """Each record holds a page of rows, with the rows of their parents."""
    rows = 0
    for label, table in schema.tables.items():
        values = [f"toString(n.{name})" if of.is_time else f"n.{name}" for name, of in table.properties.items()]
        values += [f"[(n)-[:{link.type}]->(m) | m._row][0]" for link in schema.links_from(label)]
        dtypes = [pl.String if of.is_time else of.dtype for of in table.properties.values()]
        dtypes += [pl.Int64] * (len(values) - len(dtypes) + 1)
        statement = (
            f"MATCH (n:{label}) WHERE $at < n._row <= $at + {PAGE_ROWS} RETURN collect([{', '.join(values)}, n._row])"
        )
        frames = []
        while page := session.run(statement, at=len(frames) * PAGE_ROWS).single()[0]:
            columns = enumerate(zip(zip(*page, strict=True), dtypes, strict=True))
            frames.append(pl.DataFrame(pl.Series(str(place), cells, dtype) for place, (cells, dtype) in columns))
        rows += len(pl.concat(frames))
    return rows


def write_by_hand(session: neo4j.Session, schema: Schema, decisions: pl.DataFrame) -> None:
    """One statement locks a batch, and a second one tests and writes all of it."""
    run = Run.start("")
    session.run("CREATE (:CleaningRun {id: $id, started: $started, undone: false})", vars(run)).consume()
    for (label, name), cells in decisions.group_by("label", "property"):
        table, donors = schema.tables[label], cells["donors"].explode().drop_nulls().struct.field("label").unique()
        cells = (
            with_reasons(cells, schema)
            .with_columns(
                *(
                    pl.col("donors")
                    .list.filter(pl.element().struct["label"] == of)
                    .list.eval(pl.element().struct["row"])
                    .alias(of)
                    for of in donors
                ),
                *stored_donors(),
                id=layout_of(schema).cell_id(),
                key=table.type_of(table.identity).from_text(cells["key"]),
                value=schema.type_of(Field(label, name)).from_text(cells["value"]),
            )
            .drop("label", "property")
        )
        cell = {column: f"c[{place}]" for place, column in enumerate(cells.columns)}
        stored = ", ".join(f"{column}: {at}" for column, at in cell.items() if column not in ("rule", *donors))
        applied = f"WITH n, c WHERE {cell['status']} = 'applied'"
        statement = f"""
            MATCH (run:CleaningRun {{id: $run}}) UNWIND $rows AS c
            MATCH (n:{label} {{_row: {cell["row"]}}}) WHERE n.{name} IS NULL
            CREATE (n)-[:HAS_IMPUTATION]->(i:Imputation {{label: '{label}', property: '{name}', {stored}}}),
                (i)-[:IN_RUN]->(run)
            WITH n, c, i CALL (n, c) {{
                {applied} SET n.{name} = {cell["value"]}, n._imputed = coalesce(n._imputed, []) + '{name}' }}
            CALL (i, c) {{ MATCH (r:GddRule {{id: {cell["rule"]}}}) CREATE (i)-[:BY_RULE]->(r) }}"""
        for of in donors:
            donor = f"UNWIND {cell[of]} AS row MATCH (d:{of} {{_row: row}})"
            statement += f" CALL (i, c) {{ {donor} CREATE (i)-[:FROM_EVIDENCE]->(d) }}"
        for link in schema.links_through(Field(label, name)):
            parent = f"MATCH (m:{link.target} {{{link.target_columns[0]}: {cell['value']}}})"
            statement += f" CALL (n, c) {{ {applied} {parent} CREATE (n)-[:{link.type} {{_inferred: true}}]->(m) }}"
        lock = f"UNWIND $rows AS row MATCH (n:{label} {{_row: row}}) SET n._lock = 1 REMOVE n._lock"
        for batch in cells.iter_slices(BATCH_ROWS):
            with session.begin_transaction() as transaction:
                transaction.run(lock, rows=batch["row"].to_list()).consume()
                transaction.run(statement, rows=batch.rows(), run=run.id).consume()


def census(store: Store) -> tuple[object, ...]:
    counted = ("(:Imputation)", "()-[]->()", "(n) WHERE n._imputed IS NOT NULL")
    return tuple(store.run(f"MATCH {what} RETURN count(*)")[0][0] for what in counted)


def compare(store: Store, session: neo4j.Session, source: Path, rounds: int) -> pl.DataFrame:
    load_dataset(store, read_dataset([source], Config()), Config())
    frozen = prepare_graph(store)
    save_rules(store, rules := mine_rules(frozen, []).rules)
    decisions = fill_holes(frozen, rules, Settings(effort=Effort.FAST)).decisions
    schema, seconds, results = frozen.snapshot.schema, defaultdict(list), defaultdict(set)
    sides = {
        ("read", "graphmend"): lambda: sum(map(len, read_snapshot(store, schema).frames.values())),
        ("read", "by hand"): lambda: read_by_hand(session, schema),
        ("write", "graphmend"): lambda: write_decisions(store, schema, Run.start(""), decisions),
        ("write", "by hand"): lambda: write_by_hand(session, schema, decisions),
    }
    for (work, side), perform in [*sides.items()] * rounds:
        start = time.perf_counter()
        rows = perform()
        seconds[work, side].append(time.perf_counter() - start)
        results[work].add(rows or census(store))
        if work == "write":
            undo_run(store, schema)
    if any(len(found) > 1 for found in results.values()):
        raise SystemExit(f"The sides did not do the same: {dict(results)}")
    amounts = {"read": results["read"].pop(), "write": len(decisions)}
    table = [
        (work, amount, *(min(seconds[work, side]) for side in ("graphmend", "by hand")))
        for work, amount in amounts.items()
    ]
    return pl.DataFrame(table, ["work", "rows", "graphmend", "by hand"], orient="row").with_columns(
        ratio=pl.col("graphmend") / pl.col("by hand"), rows_per_second=(pl.col("rows") / pl.col("graphmend")).cast(int)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, empty_store("neo4j") as uri, open_store(uri) as store:
        auth = ("neo4j", os.environ["NEO4J_PASSWORD"])
        with neo4j.GraphDatabase.driver(uri, auth=auth, notifications_min_severity="OFF") as driver:
            source = inputs.write(inputs.flights(options.rows), Path(folder))
            show("Seconds", compare(store, driver.session(), source, options.rounds))


if __name__ == "__main__":
    main()
