"""Values that should name one thing and do not: a foreign key without its row, and a default in place of a code."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from graphmend.graph_schema.columns.coded import count_in, group_ids
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, Link, ValueType
from graphmend.graph_schema.phrases import counted
from graphmend.imputer.errors.case import distinct_texts
from graphmend.imputer.errors.hunches.hunch import Hunch
from graphmend.imputer.errors.likeness import ESTABLISHED, Likeness
from graphmend.imputer.errors.slips import letters_of, slip_between

ODDS_OF_DANGLING, FEW_DANGLING = 20.0, 0.02
"""Where more of a column names no row, or many cells name the same, it is rather the rows that are missing."""
SAME_LETTERS = 30.0
"""How much likelier the key is that differs only in case, spacing or punctuation, than all others together."""
MOST_COMPARED = 2_000_000
MANY_VALUES, SPIKE, LEAST_REPEATS = 100, 8, 20
AGREES, DISAGREES = 0.9, 0.3
ODDS_OF_DEFAULT = 4.0


def dangling(graph: EncodedGraph, link: Link) -> Iterator[Hunch]:
    """About the values of a foreign key of one column."""
    column = graph.column(Field(link.source, link.columns[0]))
    keys = graph.column(Field(link.target, link.target_columns[0]))
    counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
    codes = np.flatnonzero((column.domain.codes_in(keys.domain)[:-1] < 0) & (counts > 0))
    if not len(codes):
        return
    odds = ODDS_OF_DANGLING * min(1, FEW_DANGLING * counts.sum() / counts[codes].sum()) / counts[codes]
    texts = distinct_texts(column).gather(codes).to_list()
    is_text = graph.schema.tables[link.target].type_of(link.target_columns[0]) is ValueType.TEXT
    nearest = _nearest_keys(texts, distinct_texts(keys)) if is_text else {}
    for code, text, against in zip(codes.tolist(), texts, odds, strict=True):
        yield Hunch(code, None, Fault.DANGLING, against, f"No row of {link.target} has it.", 1.0)
        if text in nearest:
            key, likelier = nearest[text]
            source = f"A row of {link.target} has nearly this key."
            yield Hunch(code, key, Fault.DANGLING, max(against, likelier / SAME_LETTERS) * likelier, source, 1.0)


def _nearest_keys(texts: list[str], keys: pl.Series) -> dict[str, tuple[str, float]]:
    """The one key that each text is a slip of, and how much likelier it is than the others."""
    by_letters: dict[str, list[str]] = {}
    for key in keys:
        by_letters.setdefault(letters_of(key), []).append(key)
    nearest = {t: (found[0], SAME_LETTERS) for t in texts if len(found := by_letters.get(letters_of(t), [])) == 1}
    if len(texts) * len(keys) <= MOST_COMPARED:
        likeness = Likeness(keys, np.full(len(keys), float(ESTABLISHED)))
        edits = process.cdist(texts, keys.to_list(), scorer=OSA.distance, score_cutoff=1)
        for text, is_near in zip(texts, edits == 1, strict=True):
            if is_near.sum() == 1 and slip_between(text, key := keys[int(is_near.argmax())]):
                alike = float(likeness.share(np.array(len(text))))
                nearest.setdefault(text, (key, min((1 - alike) / alike, SAME_LETTERS)))
    return nearest


def defaults(graph: EncodedGraph, field: Field) -> Iterator[Hunch]:
    """A code far commoner than any other, whose rows are a cross-section where those of other codes agree.

    Hua and Pei, "Cleaning Disguised Missing Data: A Heuristic Approach", KDD 2007.
    """
    column = graph.column(field)
    counts = np.bincount(column.codes[column.known])
    if len(counts) < MANY_VALUES or counts.max() < max(SPIKE * np.partition(counts, -2)[-2], LEAST_REPEATS):
        return
    code = int(counts.argmax())
    for name in graph.schema.tables[field.label].properties:
        theirs = graph.column(Field(field.label, name))
        rows = np.flatnonzero(column.known & theirs.known)
        groups = column.codes[rows]
        alike, others = group_ids([groups, theirs.codes[rows]], len(rows)), count_in(groups, groups) - 1
        agreement = (count_in(alike, alike) - 1) / np.maximum(others, 1)
        within, elsewhere = agreement[groups == code], agreement[(groups != code) & (others > 0)]
        if min(len(within), len(elsewhere)) >= LEAST_REPEATS and within.mean() < DISAGREES < AGREES < elsewhere.mean():
            source = (
                f"The {counted(int(counts[code]), 'cell')} that have it differ in {name}, which no other value's do."
            )
            yield Hunch(code, None, Fault.PLACEHOLDER, ODDS_OF_DEFAULT, source, 1.0)
            return
