"""Finding the like of a few elements on Neo4j, where each pass over a label takes seconds. All keys share one."""

from collections.abc import Sequence

import polars as pl

from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.store.backends.server.types import as_one_text
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.queries.guest_tables import tables_in
from graphmend.graph_schema.store.queries.reach import ENOUGH_WITNESSES, Reach, Stripe, at_once

Key = tuple[Field, tuple[str, ...]]
"""A property, and the columns on which its witnesses agree."""


def witnesses_of_few(store: Store, schema: Schema, keys: Sequence[Key], asking: pl.Series, sample: Stripe) -> pl.Series:
    """The places of two witnesses for each key of each blank of the `asking`, unless the `sample` has two.

    The keys are of one table, and their order is kept.
    """
    reach, place = Reach(store, schema), tables_in(store, schema, None).place("n")
    keys = [
        (of, names) for of, names in keys if all(reach.is_comparable(Field(of.label, n)) for n in (of.name, *names))
    ]
    if not keys:
        return reach.nowhere
    match = f"MATCH {store.dialect.elements(schema.tables[keys[0][0].label])}"
    dtypes = {"key": pl.Int64(), "text": pl.String(), "size": pl.Int64()} | dict.fromkeys("ab", reach.nowhere.dtype)
    returned = f"RETURN hit[0], hit[1], count(*), min({place}), max({place})"

    def search(where: str, groups: pl.DataFrame) -> pl.DataFrame:
        # With several lists in one statement, IN takes many times as long as looking into a map.
        wanted = {f"wanted{number}": dict.fromkeys(of["text"], True) for (number,), of in groups.group_by("key")}
        statement = f"{match} {where} {_hits(store, reach, keys, set(groups['key']))} {returned}"
        return store.read_frame(statement, dtypes, **wanted) if wanted else groups

    blanks = store.read_among(match, {place: asking}, f"{_hits(store, reach, keys, None)} {returned}", dtypes)
    sampled = search(f"WHERE {sample.of_element(schema)} = {sample.number}", blanks)
    found = search("", blanks.join(sampled.filter(pl.col("size") >= ENOUGH_WITNESSES), ["key", "text"], "anti"))
    return found.unpivot(["a", "b"], index="key").sort("key", "value")["value"].rename("place")


def _hits(store: Store, reach: Reach, keys: Sequence[Key], wanted: set[int] | None) -> str:
    """Clauses that give each `hit` of `n`: a key's number, and its values as one text.

    A hit has a value, and a text that its key's parameter wants. With none `wanted`, it is a blank.
    """
    asked = {number: key for number, key in enumerate(keys) if wanted is None or number in wanted}
    texts = {names: f"text{number}" for number, (_, names) in asked.items()}
    spelled, hits = [], []
    for names, text in texts.items():
        spelled.append(as_one_text(f"own.{store.dialect.name(name)}" for name in names) + f" AS {text}")
    for number, (field, names) in asked.items():
        tests = [reach.is_known(Field(field.label, name), "own") for name in names]
        tests.append("NOT " * (wanted is None) + reach.is_known(field, "own"))
        hit = f"CASE WHEN {' AND '.join(tests)} THEN [{number}, {texts[names]}] END"
        hits.append(hit if wanted is None else f"CASE WHEN $wanted{number}[{texts[names]}] THEN {hit} END")
    listed = f"[hit IN [{', '.join(hits)}] WHERE hit IS NOT NULL]"
    return f"{at_once(store)} WITH {', '.join(['n', 'own', *spelled])} UNWIND {listed} AS hit"
