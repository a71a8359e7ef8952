"""Giving files of triples back, with what the graph holds now."""

from pathlib import PurePath

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.facts import FACT
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import ROW, ValueType
from graphmend.graph_schema.model.vocabulary import CLASSES, RDF_TYPE, URI
from graphmend.loaders.export.patching import NO_CELLS, find_edits
from graphmend.loaders.formats.triples import TripleFiles, plain, rdf, unbundled
from graphmend.loaders.formats.triples.nodes import CELL, VALUE_TYPES, facts_of
from graphmend.loaders.packing import repack
from graphmend.loaders.raw import Triples
from graphmend.loaders.sources import Source, SourceTable

NEW = ["subject", "predicate", "object", "datatype", "language"]


def export_triples(
    source: Source, nodes: pl.DataFrame, facts: pl.DataFrame, edited: pl.DataFrame = NO_CELLS
) -> dict[str, bytes]:
    """The files under `tables/`, and beside them the triples that they have gained, if any."""
    [part], [table] = source.parts, source.tables
    assert isinstance(part.format, TripleFiles) and table.raw.triples
    triples = table.raw.triples
    stated = facts_of(triples.statements)
    cells = _changed_cells(table, nodes, edited)
    removed = pl.concat(
        [
            stated.filter(pl.col("form") != CELL).join(facts, FACT, "anti"),
            stated.filter(form=CELL).join(cells, ["start", "type"], "semi"),
            stated.filter(~pl.col("start").is_in(nodes[URI].implode()), form=CELL),
        ]
    )
    gained = facts.select(FACT).unique(maintain_order=True).join(triples.facts, FACT, "anti", maintain_order="left")
    gained = pl.concat([gained.select("form", "start", "type", "end"), cells.filter(pl.col("end") != "")])
    added = _beside_their_nodes(_as_statements(gained, triples), triples.statements)

    changed: dict[str, dict[str, bytes]] = {}
    files: dict[str, bytes] = {}
    for number, member in enumerate(part.format.unpacked(bytes(part.content)) if len(removed) or len(added) else ()):
        name, gone, new = (
            PurePath(member.name).name,
            set(removed.filter(member=number)["place"]),
            added.filter(member=number),
        )
        if not gone and new.is_empty():
            continue
        if member.text:
            content, own, lines = (
                plain.patched(name, member.content, member.text, gone, new),
                "added.tsv",
                plain.lines(new),
            )
        else:
            document = rdf.Document.parse(name, member.content, member.scope)
            content, own, lines = document.patched(gone, new), "added.nt", document.lines(new)
        changed.setdefault(member.file, {})[member.name] = content
        files |= {own: files.get(own, b"") + lines} if lines else {}
    for file, content in unbundled(bytes(part.content)).items():
        files[f"tables/{file}"] = bytes(repack(file, content, changed[file])) if file in changed else content
    return files


def _changed_cells(table: SourceTable, nodes: pl.DataFrame, edited: pl.DataFrame) -> pl.DataFrame:
    """As facts. The `end` of a cell that was cleared is empty."""
    keys, rows = dict(table.frame().select(ROW, URI).rows()), []
    for row, cells in find_edits(table, nodes, edited).cells.items():
        for place, text in cells.items():
            if (name := table.raw.headers[place]) == URI:
                raise InputError(f"The {URI} of {keys[row]} was changed in the graph. Change it back.")
            rows += [(CELL, keys[row], name, text)] if name != CLASSES else []  # it only repeats the labels
    return pl.DataFrame(rows, dict.fromkeys(["form", "start", "type", "end"], pl.String), orient="row")


def _as_statements(gained: pl.DataFrame, triples: Triples) -> pl.DataFrame:
    """A literal gets the language and the commonest datatype of its property. Among real numbers, it is a real's."""
    fits = pl.col("datatype").replace_strict(VALUE_TYPES, default=None, return_dtype=pl.String) == ValueType.REAL.value
    counts = triples.statements.group_by("form", "name", "predicate", "datatype", "language").len()
    usual = counts.sort(fits.fill_null(False), "len", "datatype").unique(["form", "name"], keep="last")
    is_label = pl.col("form") == Form.LABEL.value
    return gained.join(usual, left_on=["form", "type"], right_on=["form", "name"], maintain_order="left").select(
        subject="start",
        predicate=pl.when(is_label).then(pl.lit(RDF_TYPE)).otherwise("predicate"),
        object=pl.when(is_label).then(pl.col("end").replace(triples.vocabulary.labels)).otherwise("end"),
        datatype="datatype",
        language="language",
    )


def _beside_their_nodes(added: pl.DataFrame, statements: pl.DataFrame) -> pl.DataFrame:
    """Add the `member` and `place` of a statement about the subject. A blank node can be named only in its own file."""
    is_node = pl.col("datatype").is_null()
    mentions = pl.concat(
        [
            statements.select("member", "place", node="subject"),
            statements.filter(is_node).select("member", "place", node="object"),
        ]
    ).unique("node", keep="first")
    node = pl.when(is_node & pl.col("object").str.starts_with("_:")).then("object").otherwise("subject")
    return added.with_columns(node=node).join(mentions, "node", maintain_order="left").select("member", "place", *NEW)
