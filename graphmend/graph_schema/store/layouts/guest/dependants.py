"""Which of a guest's elements have values that rest on which others, as their `Imputation` nodes tell."""

import polars as pl

from graphmend.graph_schema.model.schema import GUEST_KEY, Schema
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.layouts.guest.elements import Elements, own_labels
from graphmend.graph_schema.store.layouts.interface import Places

NAMED: dict[str, pl.DataType] = {"label": pl.String(), "key": pl.String()}


def keys_at(store: Store, schema: Schema, places: Places) -> pl.DataFrame:
    """As `NAMED`."""
    found = [
        (label, str(element.key))
        for label, at in places.items()
        for element in Elements(store, schema.tables[label]).read(at)
    ]
    return pl.DataFrame(found, NAMED, orient="row")


def dependants_of(store: Store, schema: Schema, donors: pl.DataFrame, most: int) -> Places | None:
    """Unless they are more than `most`. An element without a key is named by its content, so all of its table count."""
    keyless = [label for label in donors["label"].unique() if schema.tables[label].identity == GUEST_KEY]
    found = store.read_frame(
        "MATCH (i:Imputation) WHERE any(donor IN i.donors WHERE donor IN $names) "
        "OR any(label IN i.donor_labels WHERE label IN $keyless) "
        "RETURN DISTINCT i.label, toString(i.key) LIMIT $enough",
        NAMED,
        names=(donors["label"] + " " + donors["key"]).to_list(),
        keyless=keyless,
        enough=most + 1,
    )
    return _located(store, schema, found) if len(found) <= most else None


def donors_of(store: Store, schema: Schema, places: Places) -> Places:
    found = store.read_among(
        "MATCH (i:Imputation)",
        {"toString(i.key)": keys_at(store, schema, places)["key"].unique()},
        "UNWIND range(0, coalesce(size(i.donors), 0) - 1) AS at "
        "RETURN DISTINCT i.donor_labels[at], substring(i.donors[at], size(i.donor_labels[at]) + 1)",
        NAMED,
    )
    return _located(store, schema, found)


def are_in_a_table(store: Store, schema: Schema, places: Places) -> bool:
    """A node with a combination of labels that the survey did not meet is in none."""
    known = {labels for table in schema.tables.values() if table.guest for labels in table.guest.label_sets}
    return all(
        tuple(sorted(labels)) in known
        for label in schema.node_labels
        for (labels,) in Elements(store, schema.tables[label]).run_on(
            places[label], f"RETURN DISTINCT {own_labels('n')}"
        )
    )


def _located(store: Store, schema: Schema, named: pl.DataFrame) -> Places:
    return {
        label: Elements(store, schema.tables[label]).locate(part)["place"].drop_nulls().unique()
        for (label,), part in named.group_by("label", maintain_order=True)
        if label in schema.tables
    }
