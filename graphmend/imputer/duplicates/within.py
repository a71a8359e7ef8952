"""The pairs that are one thing, within one label."""

import logging

import numpy as np
from scipy.special import expit

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.model.vocabulary import CLASSES
from graphmend.imputer.duplicates.candidates import Pairs, candidate_pairs, each_once
from graphmend.imputer.duplicates.comparing import Comparer, Comparison, components
from graphmend.imputer.duplicates.copies import exact_copies
from graphmend.imputer.duplicates.grouping import LIKELY, Judged, pairs_within
from graphmend.imputer.duplicates.kin import signs_of_kin
from graphmend.imputer.duplicates.likeness import Level
from graphmend.imputer.duplicates.mixture import Mixture
from graphmend.imputer.duplicates.pools import Pool, names_things
from graphmend.imputer.duplicates.repeats import IN_A_SERIES, Repeats, repeats_in
from graphmend.imputer.duplicates.signs import Sign, not_kin
from graphmend.imputer.duplicates.teaching import Said, taught

log = logging.getLogger(__name__)
ROUNDS, MOST_PAIRS = 5, 40_000
"""The rates have settled by then, and are known well enough from so many pairs."""
FULLER_PAIRS = 3
"""A pair of sparse records says little about their groups. Its weight is this power of the traits that both have."""


def judge_within(pool: Pool, said: Said, related: Positions) -> tuple[Comparison, Judged] | None:
    """`related` has the keys of pairs that are different things, unless a person says otherwise."""
    found = _by_likeness(pool, said) if any(map(names_things, pool.traits)) else None
    if (found := found or _by_equality(pool, said)) is None:
        return None
    compared, chances, ceilings, weights = found
    weights = weights * np.maximum((compared.levels > Level.BLANK).sum(axis=0), 1.0) ** FULLER_PAIRS
    same, different = said.about(compared.pairs, pool.size)
    chances = taught(compared, chances, same, different)
    apart = different | (np.isin(compared.pairs.keys(pool.size), related) & ~same)
    for trait, levels in zip(pool.traits, compared.levels, strict=True):
        if trait.name == CLASSES:  # a paper and the report of the same title are two things
            apart |= (levels >= Level.MOST) & ~same
    log.info("%s: %d pairs were compared, and %d are likely one thing", pool, len(chances), (chances >= LIKELY).sum())
    return compared, Judged(compared.pairs, chances, ceilings, weights, same, apart)


def _by_likeness(pool: Pool, said: Said) -> tuple[Comparison, Floats, Floats, Floats] | None:
    pairs = Pairs.of(each_once([candidate_pairs(pool).keys(pool.size), *said]), pool.size)
    comparer = Comparer(pool, pairs)
    compared = comparer.compare(pairs)
    chances, ceilings, signs = _chances(comparer, compared)
    if (repeats := repeats_in(pool, compared, chances)) is Repeats.KINDS:
        log.info("%s: its names are those of kinds of thing, of which there are many alike", pool)
        return None

    # Whether a chain of likely pairs is one thing shows in its other pairs.
    chains = components(pairs.take((chances >= LIKELY / 2) | said.about(pairs, pool.size)[0]), pool.size)
    sampled, stands_for = pairs_within(chains)
    further = Pairs.of(np.setdiff1d(sampled, pairs.keys(pool.size), assume_unique=True), pool.size)
    if len(further.first):
        compared = compared.joined(comparer.compare(further))
        chances, ceilings, signs = _chances(comparer, compared)
    for sign in signs:
        name = " and ".join(pool.traits[place].name for place in sign.places)
        log.info(
            "%s: alike records that differ in %s are one thing in %.0f%% of cases", pool, name, 100 * sign.if_shown
        )
    if repeats is Repeats.SERIES:
        log.info("%s: its names repeat as those of series do, so no group is sure", pool)
        chances, ceilings = chances * IN_A_SERIES, ceilings * IN_A_SERIES
    return compared, chances, ceilings, np.append(np.ones(len(pairs.first)), stands_for[further.first])


def _by_equality(pool: Pool, said: Said) -> tuple[Comparison, Floats, Floats, Floats] | None:
    copies, of_copies = exact_copies(pool)
    keys = each_once([copies.keys(pool.size), *said])
    if not len(keys):
        return None
    pairs = Pairs.of(keys, pool.size)
    chances = np.isin(keys, copies.keys(pool.size)) * of_copies.max(initial=0)
    return Comparer(pool, pairs).compare(pairs), chances, chances, np.ones(len(keys))


def _chances(comparer: Comparer, compared: Comparison) -> tuple[Floats, Floats, list[Sign]]:
    """With the part of each that is about kin."""
    count, mixture = len(compared.pairs.first), Mixture.usual(comparer.pool)
    some = compared.take(sample(count, MOST_PAIRS))
    for _ in range(ROUNDS):
        alike = expit(mixture.log_odds(comparer, some))
        chances = alike * not_kin(signs_of_kin(comparer, some.levels, alike), some.levels)
        # Many unlikely pairs would add up, and pull the rates towards their own.
        mixture = Mixture.of(
            comparer.pool, some.levels, chances * (chances >= LIKELY), min(MOST_PAIRS / (count + 1), 1)
        )
    alike = expit(mixture.log_odds(comparer, compared))
    signs = signs_of_kin(comparer, compared.levels, alike)
    ceilings = not_kin(signs, compared.levels)
    return alike * ceilings, ceilings, signs
