"""The commands that put tables into a store, look at it, and take the tables out again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from graphmend.graph_schema.errors import InputError
from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import TerminalProgress, print_rows, print_verdicts, say
from graphmend.services.cli.request_options import with_request_options
from graphmend.services.jobs.request import Data, Load

if TYPE_CHECKING:
    from graphmend.graph_schema.model.profile import Profile
    from graphmend.graph_schema.model.snapshot import Snapshot
    from graphmend.loaders.sources import SourceTable

app = typer.Typer()
LISTED_LINKS = 30


@app.command()
@with_request_options()
def load(request: Load) -> None:
    """Turn tables into a graph: a table is a label, a row a node, and a foreign key a relationship.

    Example: graphmend load data/ --store shop.graph
    """
    load_and_report(request)


def load_and_report(request: Load) -> None:
    from graphmend.services.jobs.load_step import load_sources
    from graphmend.services.jobs.workspace import Workspace

    with Workspace(request, TerminalProgress()) as workspace:
        loaded, nodes, links, notes = load_sources(request, workspace)
    say(*(f"Note: {note}" for note in notes))
    done = {
        "ALL": "Loaded",
        "NEW_ROWS": "Added the new rows. Now there are",
        "CHANGES": "Brought the store up to date. Now there are",
        "NOTHING": "The store already holds these",
    }
    say(f"{done[loaded.name]} {nodes:,} nodes and {links:,} relationships.")
    say("Next: `graphmend profile` shows what was inferred, and `graphmend impute` fills the holes.")


@app.command()
@with_request_options()
def profile(
    data: Data,
    write: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it all as a graphmend.toml.")] = None,
) -> None:
    """Show what was inferred: keys, links, each column's type and kind, and what its blanks mean.

    Example: graphmend profile data/ --write data/graphmend.toml
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.imputer.questions.blanks.verdicts import column_verdicts
    from graphmend.imputer.settings import Settings
    from graphmend.loaders.dataset import read_dataset, tables_of
    from graphmend.loaders.inference.inferred import as_toml, inferred_config
    from graphmend.loaders.sources import stored_sources
    from graphmend.services.jobs import sizing
    from graphmend.services.jobs.check import temporary_store
    from graphmend.services.jobs.configuration import named_config, reading_config
    from graphmend.services.jobs.viewing import Viewing, notes_on_sample
    from graphmend.services.prepared_graph import PreparedGraph

    if write and write.exists():
        raise InputError(f"{write} exists, and may hold your corrections. Move it away, or name another with --write.")
    if data.sources:
        settings = reading_config(data)
        dataset = read_dataset(data.sources, settings)
        if sizing.load_of(dataset.graph.schema, dataset.graph.cells, 0, None).fits:
            prepared = PreparedGraph.of(dataset.graph, settings)
        else:
            with temporary_store(dataset, settings) as opened:
                prepared = Viewing(opened).sample()
        files = dataset.sources
        say(*(f"Note: {note}" for note in dataset.notes))
    else:
        with open_store(data.location, read_only=True) as opened:
            prepared = Viewing(opened, named_config(data)).sample()
            files = stored_sources(opened)
    graph, profiles, tables = prepared.snapshot, prepared.profile, tables_of(files)
    say(*(f"Note: {note}" for note in (*notes_on_sample(prepared), *prepared.notes)))
    for label in graph.schema.tables:
        _print_table(graph, label, profiles, tables.get(label))
    _print_links(graph)
    print_verdicts(column_verdicts(prepared.context([], Settings())))
    if write:
        write.write_text(as_toml(inferred_config(graph.schema, tables, profiles, prepared.config)), "utf-8")
        say("", f"Wrote {write}. Correct it, and put it beside the files or name it with --config.")


def _print_links(graph: "Snapshot") -> None:
    from graphmend.graph_schema.model.all_facts import all_facts

    facts = all_facts(graph)
    names = facts["type"].replace("", None).fill_null(facts["end"])  # a label has no type
    kinds = facts.with_columns(names).filter(facts["form"] != "value")
    counts = kinds.group_by("type", "form").len().sort("len", "type", descending=[True, False])
    if len(counts):
        say("")
        print_rows(["link", "form", "count"], counts.head(LISTED_LINKS).rows())
        say(*([f"and {len(counts) - LISTED_LINKS:,} more"] if len(counts) > LISTED_LINKS else []))


def _print_table(graph: "Snapshot", label: str, profiles: "Profile", source: "SourceTable | None") -> None:
    from graphmend.graph_schema.model.schema import Field

    table = graph.schema.tables[label]
    say(
        "", f"{label}: {graph.sizes.get(label, len(graph.frames[label])):,} rows; key: {', '.join(table.key) or 'none'}"
    )
    if edge := table.relationship:
        say(f"  {edge.start} -[:{edge.type}]-> {edge.end}")
    for link in graph.schema.foreign_keys:
        if link.source == label:
            say(f"  {', '.join(link.columns)} -[:{link.type}]-> {link.target} ({', '.join(link.target_columns)})")
    rows = []
    for name in table.properties:
        seen, values = profiles[Field(label, name)], graph.values(Field(label, name)).drop_nulls()
        is_ordered = seen.type.is_number or seen.type.is_time
        domain = f"{values.min()!s} to {values.max()!s}" if is_ordered and len(values) else None
        spelling = source.layout.spellings[name] if source else None
        spelled = (" ".join(spelling.null_markers), spelling.pattern) if spelling else (None, None)
        rows.append((name, seen.type, seen.kind, seen.distinct, seen.holes, seen.longest_run, domain, *spelled))
    print_rows(["column", "type", "kind", "distinct", "holes", "longest run", "range", "null", "spelled"], rows)


@app.command()
def query(statement: str, store: arg.Store, row_format: arg.RowFormat = arg.Format.TABLE) -> None:
    """Run Cypher that only reads.

    Example: graphmend query "MATCH (i:Imputation) RETURN i.status, count(*)" --store cleaned/graph
    """
    from graphmend.graph_schema.store import open_store

    with open_store(store, read_only=True) as opened:
        columns, rows = opened.query(statement)
    if len(set(columns)) < len(columns):
        raise InputError("Two columns of the result have one name. Give each its own, with AS.")
    print_rows(columns, rows, row_format)


@app.command()
def export(out: arg.Out, store: arg.Store) -> None:
    """Write each loaded file to DIR/tables/, with the values that the graph holds now.

    After a run, it also writes the lists and report.html anew, with all that has been decided since.

    Example: graphmend export --store shop.graph --out cleaned/
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services.jobs import exporting

    with open_store(store, read_only=True) as opened:
        say(*(f"Wrote {out / name}" for name in exporting.export(opened, out)))
