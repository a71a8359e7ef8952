"""Finding the groups of rows in which a column's blanks crowd, such as the cars that retired.

Each split is fitted as a mixture of two binomials: a few of its groups are often blank, and the others seldom. The
mixture pays for each group that it picks, so a column of many small groups gains nothing by luck.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, xlog1py, xlogy

from graphmend.graph_schema.columns.coded import Mask, distinct, follow, sample
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.questions.blanks.edges import fades_out
from graphmend.imputer.questions.blanks.splits import Split, by_value, splits_for
from graphmend.imputer.questions.determinants import whole_terms
from graphmend.rule_miner.patterns.terms import Term

MOST_CROWDS = 4
"""Each takes a pass over all the splits."""
FITTED_SPLITS = 8
"""Those that a quick test ranks highest."""
CROSSED_SPLITS = 30
"""Those that are tried together with a split that is not exact."""
SCREENED_ROWS = 30_000
ITERATIONS = 12
"""The mixture has three numbers to fit, and settles quickly."""
LEAST_GAIN = 3.0
"""In log-likelihood, beyond the log of the number of splits. Random blanks pass it in about one column of 200."""
NEARLY_ALWAYS = 0.9
"""The share of blanks that makes a group's blanks meant. It leaves room for a few wrong entries."""
NEARLY_AS_MUCH = 0.8
"""A time or a role counts for this much of its gain, since a value is a plainer cause."""
OFTEN = 0.25
"""A smaller share of blanks in a group may be only a higher rate of loss."""
LARGE_GROUP = 20
"""Its own share of blanks tells enough. A smaller group is judged by the share in all the crowded ones."""
MOST_STATUSES, ROWS_PER_STATUS = 8, 10
"""In a column of more or rarer values, one that no known cell has is no surprise."""
FIRST_SHARE, FIRST_HIGH = 0.2, 0.95
"""The fit starts from what it looks for: a few groups that are nearly always blank."""
PRIOR = 0.01
"""It keeps each rate off 0 and 1, where its logarithm is infinite."""


class Crowd(NamedTuple):
    rows: Mask
    """All the rows of the crowded groups, blank or not."""
    is_exact: bool
    """Whether a value or a role, and not a time, says that nearly all of them are blank, up to a sharp edge."""
    condition: str


class _Fit(NamedTuple):
    split: Split
    gain: float
    """In log-likelihood, over one rate of blanks for all rows."""
    groups: Positions
    """The crowded ones, the largest first."""
    is_exact: bool


class _Open(NamedTuple):
    """The rows that nothing has explained yet."""

    blanks: Positions
    size: int
    others: Positions

    def counts(self, split: Split) -> tuple[Positions, Positions]:
        """The blanks and the rows of each group."""
        return split.count(self.blanks), split.sizes - split.count(self.others) if len(self.others) else split.sizes


def find_crowds(context: Context, field: Field, is_blank: Mask, is_open: Mask) -> Iterator[Crowd]:
    """Each crowd is looked for among the open rows that the earlier ones leave."""
    splits, every_row = list(splits_for(context, field, is_blank)), np.arange(len(is_blank))
    tried = Counter(split.is_by_role for split in splits)  # the many roles must not raise the bar for a plain value
    for _ in range(MOST_CROWDS):
        rows = _Open(np.flatnonzero(is_blank & is_open), int(is_open.sum()), np.flatnonzero(~is_open))
        if not 1 < len(rows.blanks) < rows.size:
            return
        ranked = _most_uneven(splits, rows)
        best = _best([_fit(split, rows) for split in ranked[:FITTED_SPLITS]])
        if best is None or best.gain < LEAST_GAIN + np.log(tried[best.split.is_by_role]):
            return
        if not best.is_exact:
            partners = _partners(best.split, ranked[:CROSSED_SPLITS], is_blank & is_open, is_open)
            crossed = [best.split.crossed_with(other, every_row) for other in partners]
            finer = _best([_fit(split, rows) for split in _most_uneven(crossed, rows)[:FITTED_SPLITS]])
            if finer and finer.is_exact and finer.gain > best.gain + LEAST_GAIN + np.log(len(splits)):
                best = finer
        if not len(best.groups):
            return
        is_crowded = np.zeros(len(best.split.sizes), np.int64)
        is_crowded[best.groups] = 1
        inside = follow(is_crowded, best.split.groups_of(every_row)) > 0
        # Where blanks end a file, they are also the last rows of their groups, but that explains only a few of them.
        is_cause = not best.split.is_by_time and (not best.split.is_by_role or inside[rows.blanks].mean() >= 1 / 2)
        is_exact = best.is_exact and is_cause and not fades_out(best.split, inside, is_blank, is_open)
        yield Crowd(inside, is_exact, best.split.condition(best.groups))
        is_open = is_open & ~inside


def untried_groups(context: Context, field: Field, is_asked: Mask) -> Iterator[tuple[Term, Mask, str]]:
    """The blanks with a status that no known cell has, such as the only cancelled order, by the term that has it.

    They are too few to make a crowd, but nothing shows that such a row has a value.
    """
    asked, unknown = np.flatnonzero(is_asked), np.flatnonzero(~context.graph.column(field).known)
    for term in whole_terms(context, field):
        described = context.profile[term.field]
        most = min(MOST_STATUSES, context.profile[field].known / ROWS_PER_STATUS)
        if described.kind in (Kind.CATEGORY, Kind.FLAG) and described.distinct <= most:
            split = by_value(context, term)
            groups, found = split.groups_of(asked), np.zeros_like(is_asked)
            found[asked] = np.append(split.sizes == split.count(unknown), False)[groups]
            if found.any():
                yield term, found, split.condition(np.unique(groups[found[asked]]))


def _partners(split: Split, others: list[Split], is_blank: Mask, is_open: Mask) -> list[Split]:
    """Those worth crossing with a split. In a long table they are chosen on a sample, of which half are blanks."""
    if len(is_blank) <= 2 * SCREENED_ROWS:
        return others
    blanks, known = (
        rows[sample(len(rows), SCREENED_ROWS // 2)] for rows in map(np.flatnonzero, (is_blank, is_open & ~is_blank))
    )
    some = np.append(blanks, known)
    crossed = [split.crossed_with(other, some) for other in others]
    ranked = _most_uneven(crossed, _Open(np.arange(len(blanks)), len(some), some[:0]))
    return [of.parts[1] for of in ranked[:FITTED_SPLITS]]


def _best(fits: list[_Fit]) -> _Fit | None:
    """A value is a plainer cause than a time or a role that says nearly as much."""

    def merit(fit: _Fit) -> tuple[bool, float]:
        is_plain = not (fit.split.is_by_time or fit.split.is_by_role)
        return len(fit.groups) > 0, round(fit.gain * (1 if is_plain else NEARLY_AS_MUCH), 1)

    return max(fits, key=merit, default=None)


def _most_uneven(splits: list[Split], rows: _Open) -> list[Split]:
    """By how far the groups with surplus blanks raise Pearson's chi-squared. Splits within chance are left out."""
    rate, scores = len(rows.blanks) / rows.size, []
    for split in splits:
        blanks, sizes = rows.counts(split)
        expected = rate * sizes[sizes > 0]
        statistic = (np.maximum(blanks[sizes > 0] - expected, 0) ** 2 / expected).sum() / (1 - rate)
        scores.append((statistic - max(1 / 2, 1 - rate) * len(expected)) / np.sqrt(2 * len(expected) + 1))
    return [splits[place] for place in np.argsort(-np.array(scores), kind="stable") if scores[place] > 1]


def _fit(split: Split, rows: _Open) -> _Fit:
    """By expectation maximisation. Groups of equal counts are fitted once, and rows in no group are seldom blank."""
    group_blanks, group_sizes = rows.counts(split)
    present = np.flatnonzero(group_sizes)
    first, kind_of = distinct(group_sizes[present] * (len(rows.blanks) + 1) + group_blanks[present])
    blanks, sizes, repeats = group_blanks[present[first]], group_sizes[present[first]], np.bincount(kind_of)
    all_blanks, loose_blanks, loose = len(rows.blanks), len(rows.blanks) - blanks @ repeats, rows.size - sizes @ repeats
    # A value that only one row has cannot show that it goes with a blank.
    is_single = sizes == 1
    loose_blanks, loose = loose_blanks + blanks @ (repeats * is_single), loose + repeats @ is_single
    repeats = repeats * ~is_single

    def log_chance(blank: Positions | int, size: Positions | int, rate: float) -> np.ndarray:
        return np.asarray(xlogy(blank, rate) + xlog1py(size - blank, -rate))

    rate = all_blanks / rows.size
    share, high, low = FIRST_SHARE, max(FIRST_HIGH, (1 + rate) / 2), rate / 2
    for _ in range(ITERATIONS):
        if_high, if_low = log_chance(blanks, sizes, high) + np.log(share), log_chance(blanks, sizes, low)
        if_low += np.log1p(-share)
        chance = expit(if_high - if_low)
        fitted = np.logaddexp(if_high, if_low) @ repeats + log_chance(loose_blanks, loose, low)
        weights = chance * repeats
        share = (weights.sum() + PRIOR) / (repeats.sum() + 2 * PRIOR)
        high = (weights @ blanks + PRIOR) / (weights @ sizes + 2 * PRIOR)
        low = (all_blanks - weights @ blanks + PRIOR) / (rows.size - weights @ sizes + 2 * PRIOR)

    is_crowded = (chance > 1 / 2) & (high > max(low, OFTEN)) & (blanks >= OFTEN * sizes)
    is_full = is_crowded & (blanks >= NEARLY_ALWAYS * sizes)
    # Where most other rows are blank too, a full group is no surprise.
    is_full &= ((sizes >= LARGE_GROUP) | (high >= NEARLY_ALWAYS)) & (low < 1 / 2)
    groups = present[(is_full if is_full.any() else is_crowded)[kind_of]]
    gain = float(fitted - log_chance(all_blanks, rows.size, rate))
    return _Fit(split, gain, groups[np.argsort(-group_sizes[groups], kind="stable")], bool(is_full.any()))
