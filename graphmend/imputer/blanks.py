"""Telling holes from blanks that have no true value, such as the finishing position of a car that retired.

Hidden cells vouch only for holes that resemble them. So this fits "is it blank?" to the other evidence, and marks
the holes that lie where known cells are rare.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from graphmend.graph_schema.schema import Field
from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.context import Context
from graphmend.imputer.features import feature_terms, held_out_means
from graphmend.rule_miner.columns import Column, Floats, Mask
from graphmend.rule_miner.expectation import expectations
from graphmend.rule_miner.plan import plan
from graphmend.rule_miner.terms import Term, terms_at

FOLDS = 5
BINS = 32
LONGEST_RUN = 30
"""A run of holes is held out whole, or an outage would be told by its own hours. A longer one is a change of state."""
MOST_ROWS = 40_000
LEAST_FITTED_HOLES = 200
LEAST_SURPRISE = 20.0
NEARLY_ALWAYS_BLANK = 0.98
MANY_HOLES = 2_000
OFTEN_BLANK = 0.3
ODDS_RATIO = 8.0
"""A hole stands apart where blanks are common, and their odds this many times those at a typical known cell."""


class Apart(NamedTuple):
    holes: Positions
    barren: Positions
    """The holes that lie, with thousands of others, where next to no cell is known."""
    telling: Field | None = None


NOTHING = Apart(np.zeros(0, np.int64), np.zeros(0, np.int64))


def standing_apart(context: Context, field: Field) -> Apart:
    """The holes that an earlier run has seen help to tell the new ones apart."""
    return context.once(("apart", field), lambda: _fit(context, field))


def not_worth_asking(context: Context, field: Field) -> Positions:
    """The barren holes, unless a linked record may hold their values. Thousands of guesses would help nobody."""
    if field not in context.unasked:
        is_few = context.profile[field].holes <= MANY_HOLES
        is_worth_it = is_few or field in context.once("copied", lambda: _copied(context))
        barren = NOTHING.barren if is_worth_it else standing_apart(context, field).barren
        context.unasked[field] = np.intersect1d(barren, context.holes(field), assume_unique=True)
    return context.unasked[field]


def _copied(context: Context) -> set[Field]:
    plans = (plan(context.schema, d) for record in context.rules if record.enabled for d in record.rule.dependencies)
    return {expectation.field for fitted in plans for expectation in expectations(fitted) if expectation.is_copy}


class _Rows(NamedTuple):
    """The holes, and then the known cells that they are compared with."""

    positions: Positions
    is_blank: Floats
    """NaN for a hole that is judged, and does not count towards any rate."""
    folds: Positions
    holes: int
    fitted: Positions
    """Which of them the trees learn from."""
    surplus: float
    """How many times too common the holes are among those."""

    @classmethod
    def of(cls, context: Context, field: Field) -> "_Rows":
        random, holes = context.random(field, "blanks"), context.graph.snapshot.holes(field)
        known, most = np.flatnonzero(context.graph.column(field).known), MOST_ROWS
        is_blank = np.ones(len(holes))
        if len(context.holes(field)) < len(holes) / 2:  # a few new holes deserve less time
            most = MOST_ROWS // 2
            if (share := most / (len(holes) + len(known))) < 1 and share * len(holes) > LEAST_FITTED_HOLES:
                is_drawn = random.random(context.graph.size(field.label)) < share
                holes = np.union1d(holes[is_drawn[holes]], context.holes(field))
                known, is_blank = np.append(known[is_drawn[known]], known[:1]), np.where(is_drawn[holes], 1, np.nan)
        runs = np.cumsum((np.diff(holes, prepend=-2) != 1) | (np.arange(len(holes)) % LONGEST_RUN == 0))
        folds = np.concatenate([runs % FOLDS, random.integers(FOLDS, size=len(known))])
        is_blank = np.append(is_blank, np.zeros(len(known)))
        counted = np.flatnonzero(~np.isnan(is_blank))
        fitted, surplus = random.choice(counted, min(len(counted), most), replace=False), 1.0
        drawn, least = np.nansum(is_blank) * len(fitted) / len(counted), min(LEAST_FITTED_HOLES, len(holes))
        if len(fitted) < len(counted) and drawn < least:  # or the rare blanks of a long table would go unseen
            rare = random.choice(len(holes), least, replace=False)
            fitted, surplus = np.append(fitted[fitted >= len(holes)], rare), least / drawn
        return cls(np.concatenate([holes, known]), is_blank, folds, len(holes), fitted, surplus)

    def rates(self, context: Context, term: Term, among: Positions | slice, at: Positions | slice) -> Floats:
        """The share of blanks in each row's group."""
        groups = _groups(context, term, term.column(context.graph, self.positions[among]))
        return held_out_means(groups, self.is_blank[among], self.folds[among], prior_weight=1, rows=at)


def _fit(context: Context, field: Field) -> Apart:
    if context.config.column(field).blanks == "missing" or not context.profile[field].holes:
        return NOTHING
    rows, every = _Rows.of(context, field), slice(None)
    holes, fitted, labels = rows.positions[: rows.holes], rows.fitted, rows.is_blank[rows.fitted]
    telling = [term for term in _terms(context, field) if _tells(rows.rates(context, term, fitted, every), labels)]
    if not telling:
        return NOTHING
    usual = np.arange(len(holes), len(rows.positions), (len(rows.positions) - len(holes)) // 2_000 + 1)
    scored = np.concatenate([fitted, usual, np.arange(len(holes))])
    features = np.column_stack([rows.rates(context, term, every, scored).astype(np.float32) for term in telling])
    trees = Trees.fit(
        features[: len(fitted)],
        labels,
        rounds=25,
        objective="binary",
        learning_rate=0.3,
        num_leaves=6,
        min_data_in_leaf=max(3, len(fitted) // 500 if rows.surplus == 1 else int(labels.sum()) // 8),
        monotone_constraints=[1] * len(telling),
    )
    typical, log_odds = np.split(trees.score(features[len(fitted) :]) - np.log(rows.surplus), [len(usual)])
    is_common = expit(log_odds) >= OFTEN_BLANK
    is_apart = log_odds >= max(np.median(typical) + np.log(ODDS_RATIO), logit(OFTEN_BLANK))
    # Among many holes at random, a few share something by luck.
    if is_apart.mean() < 0.25 and -np.log(labels.mean() / rows.surplus) * is_apart.sum() < LEAST_SURPRISE:
        return NOTHING
    # Where most blanks are there by design, the rest are too, unless they lie among known cells.
    is_apart = is_common if is_apart.mean() > 0.5 else is_apart
    barren = holes[is_apart & (expit(log_odds) > NEARLY_ALWAYS_BLANK)]
    is_apart |= _share_a_sign(context, field, holes, is_apart)
    return Apart(
        holes[is_apart],
        barren if len(barren) * context.profile[field].holes / len(holes) > MANY_HOLES else barren[:0],
        telling[trees.importance().argmax()].field,
    )


def _share_a_sign(context: Context, field: Field, holes: Positions, is_apart: Mask) -> Mask:
    """The other holes that lack what those apart lack, if clearly more do than chance gives.

    Such a hole is often of the same kind, as a diverted flight is beside cancelled ones, and nothing tells which is.
    """
    known, shares = context.graph.column(field).known, np.zeros(len(holes), bool)
    for term in terms_at(context.schema, context.profile, field.label):
        if term.field != field and context.profile[term.field].holes >= 0.9 * is_apart.sum():
            lacks = ~context.graph.column(term.field).known
            found, expected = (lacks[holes] & ~is_apart).sum(), lacks[known].mean() * (~is_apart).sum()
            if lacks[holes[is_apart]].mean() > 0.9 and found > 1.25 * expected + 4 * np.sqrt(expected + 1):
                shares |= lacks[holes]
    return shares


def _terms(context: Context, field: Field) -> list[Term]:
    """Keys are left out: that they grow with each new row says nothing about the row."""
    own = [term for term in terms_at(context.schema, context.profile, field.label) if term.field != field]
    terms = dict.fromkeys([*own, *feature_terms(context, field.label, without=field)])
    return [
        term
        for term in terms
        if term.name not in context.schema.tables[term.field.label].key or not context.profile[term.field].unique
    ]


def _groups(context: Context, term: Term, column: Column) -> Positions:
    """Equal values, or ranges of ordered ones. Blanks are a group too."""
    described = context.profile[term.field]
    if (described.kind.is_quantity or described.type.is_time) and len(column.domain) > 2 * BINS:
        counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
        return np.append(BINS * np.cumsum(counts) // (counts.sum() + 1) + 1, 0)[column.codes]
    return column.codes + 1


def _tells(rate: Floats, is_blank: Floats) -> bool:
    if rate.std() < 1e-9:
        return False
    correlation = np.corrcoef(rate, is_blank)[0, 1]
    return bool(correlation > max(0.1, 3 / np.sqrt(len(rate))))
