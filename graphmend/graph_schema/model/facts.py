"""What a graph holds besides single values: relationships, labels, and the members of lists."""

import polars as pl

from graphmend.graph_schema.model.links import Form

FACTS = pl.Schema(
    {
        "form": pl.String(),
        "start_table": pl.String(),
        "start": pl.String(),  # the node's key, as `Snapshot.keys` spells it
        "type": pl.String(),  # a relationship's type, or a list's property; empty for a label
        "end_table": pl.String(),  # empty unless it is a relationship
        "end": pl.String(),  # the other node's key, the label, or the member as `to_text` spells it
    }
)
FACT = list(FACTS)


def no_facts() -> pl.DataFrame:
    return pl.DataFrame(schema=FACTS)


def as_facts(pairs: pl.DataFrame, form: Form, table: str, edge_type: str = "", end_table: str = "") -> pl.DataFrame:
    """`pairs` has a `start` and an `end`, and its own `type` unless one is given. Its other columns come last."""
    constants = {"form": form.value, "start_table": table, "end_table": end_table}
    if "type" not in pairs.columns:
        constants["type"] = edge_type
    filled = pairs.with_columns(pl.repeat(text, pl.len(), dtype=pl.String).alias(n) for n, text in constants.items())
    return filled.select(*FACT, pl.exclude(FACT))


def mark() -> pl.Expr:
    """What a node's `_inferred` lists for a label or member that graphmend added: `:Person`, or `tags:sale`."""
    return pl.concat_str("type", "end", separator=":")
