"""What users call the types and labels of links. Among triples that is an IRI, and the store has a short name."""

import polars as pl

from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.vocabulary import RDF_TYPE
from graphmend.graph_schema.store.journal.changes.links import AS_FACT

LABEL = ":LABEL"
"""The `type` of a label, as in the import files of Neo4j."""
TRIPLE = ["start", "type", "end"]


def named_links(records: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """Add the `TRIPLE` of each `GraphmendChange`, and the tables of its ends."""
    facts = records.with_columns(**AS_FACT)
    return in_users_terms(
        facts.with_columns(type=pl.when(form=Form.LABEL.value).then(pl.lit(LABEL)).otherwise("type")), schema
    )


def in_users_terms(links: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    if not schema.vocabulary:
        return links
    types, labels = schema.vocabulary.lists | schema.vocabulary.types | {LABEL: RDF_TYPE}, schema.vocabulary.labels
    end = pl.when(type=LABEL).then(pl.col("end").replace(labels)).otherwise("end")
    return links.with_columns(pl.col("type").replace(types), end=end)


def in_stores_terms(links: pl.DataFrame, schema: Schema) -> pl.DataFrame:
    """An IRI may have its angle brackets, and a short name stays."""
    if not (vocabulary := schema.vocabulary):
        return links
    links = links.with_columns(pl.col(TRIPLE).str.replace(r"^<(\S+)>$", "${1}"))
    types = {iri: name for name, iri in (*reversed(vocabulary.lists.items()), *vocabulary.types.items())}
    types |= dict.fromkeys([RDF_TYPE, "rdf:type"], LABEL) if vocabulary.labels else {}
    links = links.with_columns(pl.col("type").replace(types))
    labels = {iri: name for name, iri in vocabulary.labels.items()}
    return links.with_columns(end=pl.when(type=LABEL).then(pl.col("end").replace(labels)).otherwise("end"))
