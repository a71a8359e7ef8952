"""For each record of a group: the other that it is most like, and where the two agree and differ."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Mask, distinct
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.rules.text import rule_id
from graphmend.imputer.context import Context
from graphmend.imputer.duplicates.candidates import Pairs
from graphmend.imputer.duplicates.identity_rules import identity_rules
from graphmend.imputer.duplicates.likeness import Level
from graphmend.imputer.duplicates.resolving import Resolution
from graphmend.imputer.duplicates.traits import Form

SHOWN_CHARACTERS = 60


def explain(context: Context, found: Resolution, group: Positions) -> tuple[pl.DataFrame, list[RuleRecord]]:
    """`record` and `match` are numbers in the whole graph."""
    pairs, records = found.compared.pairs, found.records
    is_same = group[records[pairs.first]] == group[records[pairs.second]]
    inside = np.flatnonzero(is_same)
    inside = inside[np.argsort(-(found.chances + found.same)[inside].astype(np.float32), kind="stable")]
    ends = np.column_stack([pairs.first[inside], pairs.second[inside]]).ravel()
    best = distinct(ends)[0]
    own, other, places = ends[best], ends[best ^ 1], inside[best // 2]
    rules, cited = identity_rules(context, found.pool, pairs.take(places), pairs, is_same) if len(own) else ([], own)
    ids = pl.Series([*(rule_id(record.rule) for record in rules), None], dtype=pl.String)
    frame = pl.DataFrame(
        {"record": records[own], "match": records[other], "is_decided": found.same[places], "rule": ids.gather(cited)}
    ).with_columns(chance=found.chances[places])
    return frame.with_columns(_differences(context, found, Pairs(own, other), places)), rules


def _differences(context: Context, found: Resolution, pairs: Pairs, places: Positions) -> pl.DataFrame:
    pool, nothing = found.pool, pl.repeat(None, len(places), dtype=pl.String, eager=True)
    parts: dict[str, list[pl.Series]] = {kind: [nothing] for kind in ("agree", "alike", "overlap", "differ")}

    def note(kind: str, where: Mask, texts: pl.Series | str) -> None:
        parts[kind].append(nothing.clone().scatter(np.flatnonzero(where), texts))

    for trait, levels in zip(pool.traits, found.compared.levels[:, places], strict=True):
        if trait.form is Form.NEIGHBOURS:
            note("agree", levels > Level.BLANK, "some of their links")
            continue
        fields = map(Field, pool.labels, trait.names)
        texts = pl.concat([to_text(context.graph.snapshot.values(field)).alias("") for field in fields])
        mine, theirs = texts.gather(pairs.first), texts.gather(pairs.second)
        is_equal = (mine == theirs).fill_null(False).to_numpy()
        note("agree", is_equal, trait.name)
        is_alike = ~is_equal & (levels > Level.BLANK) & (levels < Level.MOST)
        is_overlap = (levels >= Level.MOST) & (levels < Level.DIFFERENT) & (not trait.is_coded)
        for kind, where in (
            ("alike", is_alike),
            ("overlap", is_overlap),
            ("differ", (levels >= Level.MOST) & ~is_overlap),
        ):
            shown = (_shortened(side.filter(where)) for side in (mine, theirs))
            note(kind, where, pl.select(pl.format('{} ("{}", "{}")', pl.lit(trait.name), *shown)).to_series())
    joined = {kind: pl.concat_str(texts, separator=", ", ignore_nulls=True) for kind, texts in parts.items()}
    return pl.select(text.replace("", None).alias(kind) for kind, text in joined.items())


def _shortened(texts: pl.Series) -> pl.Series:
    texts = texts.fill_null("")
    return texts.zip_with(texts.str.len_chars() <= SHOWN_CHARACTERS, texts.str.slice(0, SHOWN_CHARACTERS) + "...")
