"""Values that another row holds with other punctuation, as when two systems each record one telephone number."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.groups import GroupSource, best_keys
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes

LEAST_PAIRS = 10
"""Fewer values that differ only in punctuation are slips, and no second layout."""
MOST_KEYS = 3
"""Each is tried on every round."""
MOST_VALUES = 50_000
"""Each round compares the layouts of all of them."""
CHARACTER = r"[^\W_]"
MOST_LAYOUTS = 5
"""Of one value. Their pairs are counted."""


class RespeltSource(Source, frozen=True):
    group: GroupSource

    def votes(self, view: View) -> Votes:
        votes, column = self.group.votes(view), view.graph.column(self.field)
        other_layouts = _other_layouts(column)
        texts = votes.values.series()
        respelt = [
            _in_layout(text, other_layouts.get(layout)) for text, layout in zip(texts, _layouts(texts), strict=True)
        ]
        return votes._replace(values=Column.of(pl.Series(respelt, dtype=pl.String)))


def respelt_sources(context: Context, field: Field) -> Iterator[Source]:
    column = context.graph.column(field)
    if context.schema.type_of(field) is ValueType.TEXT and len(column.domain) <= MOST_VALUES:
        bare = column.mapped("bare", _bare)
        if len(column.domain) - len(bare.domain) >= LEAST_PAIRS:
            for key in best_keys(context, field, bare)[:MOST_KEYS]:
                voter = Voter(f"rows with the same {' and '.join(map(str, key))}, with other punctuation")
                yield RespeltSource(voter, field, GroupSource(voter, field, key))


def _bare(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(r"[\W_]", "")


def _layouts(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(CHARACTER, "x")


def _other_layouts(column: Column) -> dict[str, str]:
    """For each layout of punctuation, the one in which its values are most often found again."""
    texts = column.domain.values.gather(np.unique(column.codes[column.known]))
    twins = pl.DataFrame({"bare": _bare(texts), "layout": _layouts(texts)}).filter(pl.col("bare").is_duplicated())
    groups = twins.group_by("bare", maintain_order=True).agg(pl.col("layout").head(MOST_LAYOUTS))["layout"]
    pairs = Counter(pair for layouts in groups.to_list() for pair in permutations(layouts, 2))
    return dict(pair for pair, _ in reversed(pairs.most_common()))


def _in_layout(text: str, layout: str | None) -> str | None:
    """
    >>> _in_layout("310/246-1501", "(xxx) xxx xxxx")
    '(310) 246 1501'
    """
    characters = iter(re.findall(CHARACTER, text))
    return layout and re.sub("x", lambda _: next(characters, ""), layout)
