"""Whether GIG is worth its time for a property. It imports no torch.

A linear model chooses among GIG's candidates twice: by the votes, which the other engine has too, and with what only
GIG reads. If the second does no better on hidden cells, the transformer seldom does.
"""

import logging

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, ranks_within, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.features.matrix import Matrix
from graphmend.imputer.gig.literals import NEAR_RANKS, PRIOR_SIGNS, Literals, compared_terms, literals_of
from graphmend.imputer.gig.masks import MOST_RULES, TRIED_CELLS, Offer, RuleMask
from graphmend.imputer.gig.matches import MATCHES_EACH, NEIGHBOURHOODS
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.evidence.dependencies import Rulebook
from graphmend.imputer.proposers.evidence.order import OrderSource, order_sources
from graphmend.imputer.scoring.choice_model import choice_chances, fit_choice
from graphmend.imputer.trials.gain import Gain
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View

log = logging.getLogger(__name__)

LEAST_KNOWN = 2_000
"""From fewer lessons the transformer learns less than the ranking of votes does."""
LEAST_HOLES = 30
"""Of fewer, seconds of training would put right one or two."""
LEAST_GAIN = 0.07
"""Less is within what the other engine's forest and trees find anyway."""
MANY_KNOWN, LEAST_GAIN_FROM_MANY = 10_000, 0.015
"""From so many cells the transformer learns far more than the ranking can from its trials, or the stand-in here."""
LEAST_LOSS = 0.1
"""Where the votes lose less, about one cell in twenty is wrong, and even a large share of that is little."""
FOLDS = 3
"""Each cell is answered by a fit on the others."""


def reason_to_skip(trials: Trials, rulebook: Rulebook) -> str | None:
    field, described = trials.field, trials.described
    by_votes, with_gig = _trial(trials.fewer(TRIED_CELLS), RuleMask.fit(trials, rulebook))
    gain = Gain.between(by_votes, with_gig)
    log.info(
        "%s: in a quick trial, what GIG reads saves %.1f%% of a loss of %.2f", field, 100 * gain.share, by_votes.mean()
    )
    if by_votes.mean() < LEAST_LOSS:
        return "the votes of like rows already get the known cells right"
    least = LEAST_GAIN_FROM_MANY if described.known >= MANY_KNOWN else LEAST_GAIN
    return None if gain.reaches(least) else "a quick trial showed no gain"


def _trial(trials: Trials, mask: RuleMask) -> tuple[Floats, Floats]:
    """Each cell's loss by the votes alone, and with what GIG reads."""
    context, parts = trials.context, []
    terms = compared_terms(context, [trials.field], [mask])
    in_order = () if context.settings.independent_rows else order_sources(context, trials.field)
    counting = [source for source in in_order if isinstance(source, OrderSource) and source.step]
    for view in trials.views:
        offer = mask.offer(context, view)
        cells = offer.candidates.cells + view.first
        right = trials.is_right(cells, offer.candidates.values)
        votes, further = _features(offer, mask, literals_of(offer, mask, terms, 0))
        counting_on = [_shares_by(source, view, offer) for source in counting]
        parts.append((cells, right, np.column_stack([votes, *counting_on]), further))
    cells, right, votes, further = map(np.concatenate, zip(*parts, strict=True))
    size = len(trials.cells)
    return _losses(votes, cells, right, size), _losses(np.hstack([votes, further]), cells, right, size)


def _shares_by(source: OrderSource, view: View, offer: Offer) -> Matrix:
    """The other engine counts on from row to row, so GIG must not get the credit for that. shape: (candidates,)"""
    votes, candidates = source.votes(view), offer.candidates
    named, shares = np.full(len(view.cells), np.nan), np.zeros(len(view.cells), np.float32)
    named[votes.cells], shares[votes.cells] = votes.values.numbers, votes.tallies / votes.total
    return np.asarray(shares[candidates.cells] * (named[candidates.cells] == candidates.values.numbers))


def _features(offer: Offer, mask: RuleMask, literals: Literals[Array]) -> tuple[Matrix, Matrix]:
    """What votes can say of each candidate, and what they cannot. shapes: (candidates, any)"""
    cells = offer.candidates.cells
    at, size = (cells, ranks_within(cells)), len(cells)
    far = np.abs(literals.ranks[at][:, None] - literals.held[cells, MOST_RULES:])
    equal = (far == 0).reshape(size, NEIGHBOURHOODS, MATCHES_EACH)
    near = (1 / (1 + (far / NEAR_RANKS) ** 2) * (far > 0)).reshape(equal.shape).mean(axis=2)
    next_to = (far == 1).reshape(equal.shape).any(axis=2)
    # The other engine has sources for the nearest places, and for the next and previous row of a series.
    is_plain = np.zeros(NEIGHBOURHOODS, bool)
    is_plain[: len(mask.neighbourhoods)] = [not of.along and len(of.key) < 2 for of in mask.neighbourhoods]
    nearest, signs = np.stack([equal[..., :2].mean(axis=2), equal[..., 2:].mean(axis=2)], axis=2), literals.signs[at]
    votes = [
        np.ones(size),
        literals.votes[at].reshape(size, -1),
        signs[:, :PRIOR_SIGNS],
        nearest[:, is_plain].reshape(size, -1),
    ]
    further = [signs[:, PRIOR_SIGNS:], nearest[:, ~is_plain].reshape(size, -1), near, next_to]
    return np.column_stack(votes).astype(np.float32), np.column_stack(further).astype(np.float32)


def _losses(features: Matrix, cells: Positions, right: Mask, size: int) -> Floats:
    """Brier's score, which is less noisy than a count of mistakes. shape: (size,)"""
    features, chances = features[:, features.any(axis=0)], np.zeros(len(cells))
    for fold in range(FOLDS):
        held = cells % FOLDS == fold
        weights = fit_choice(features[~held], cells[~held], right[~held], np.zeros(features.shape[1]))
        chances[held] = choice_chances(features[held] @ weights, cells[held])
    return np.asarray(sum_by(cells, (chances - right) ** 2, size) + (sum_by(cells, right, size) == 0))
