"""The pairs that are one thing, within one label."""

import logging

import numpy as np
from scipy.special import expit

from graphmend.graph_schema.columns.coded import Floats, count_in, group_ids, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.candidates import Pairs, candidate_pairs, each_once
from graphmend.imputer.duplicates.comparing import Comparer, Comparison, components
from graphmend.imputer.duplicates.copies import exact_copies
from graphmend.imputer.duplicates.grouping import LIKELY, PARTNERS, Judged, pairs_within
from graphmend.imputer.duplicates.kin import Sign, not_kin, signs_of_kin
from graphmend.imputer.duplicates.likeness import Level
from graphmend.imputer.duplicates.mixture import Mixture
from graphmend.imputer.duplicates.pools import Pool, names_things
from graphmend.imputer.duplicates.teaching import Said, taught

log = logging.getLogger(__name__)
ROUNDS, MOST_PAIRS = 5, 40_000
"""The rates have settled by then, and are known well enough from so many pairs."""
CROWD, CROWDED_SHARE, LEAST_TYPOS = 4, 0.3, 0.04
"""If so many records share their name with a crowd, and hardly any misspells it, it is the name of a kind."""


def judge_within(pool: Pool, said: Said, related: Positions) -> tuple[Comparison, Judged] | None:
    """`related` has the keys of pairs that are different things, unless a person says otherwise."""
    found = _by_likeness(pool, said) if any(map(names_things, pool.traits)) else None
    if (found := found or _by_equality(pool, said)) is None:
        return None
    compared, chances, ceilings, weights = found
    same, different = said.about(compared.pairs, pool.size)
    chances = taught(compared, chances, same, different)
    apart = different | (np.isin(compared.pairs.keys(pool.size), related) & ~same)
    log.info("%s: %d pairs were compared, and %d are likely one thing", pool, len(chances), (chances >= LIKELY).sum())
    return compared, Judged(compared.pairs, chances, ceilings, weights, same, apart)


def _by_likeness(pool: Pool, said: Said) -> tuple[Comparison, Floats, Floats, Floats] | None:
    pairs = Pairs.of(each_once([candidate_pairs(pool).keys(pool.size), *said]), pool.size)
    comparer = Comparer(pool, pairs)
    compared = comparer.compare(pairs)
    chances, ceilings, signs = _chances(comparer, compared)
    if _are_kinds(pool, compared, chances):
        log.info("%s: its names are those of kinds of thing, of which there are many alike", pool)
        return None

    # Whether a chain of likely pairs is one thing shows in its other pairs.
    chains = components(pairs.take((chances >= LIKELY / 2) | said.about(pairs, pool.size)[0]), pool.size)
    further = Pairs.of(np.setdiff1d(pairs_within(chains), pairs.keys(pool.size), assume_unique=True), pool.size)
    stands_for = np.maximum(count_in(chains, chains)[further.first] / (2 * PARTNERS), 1)
    if len(further.first):
        compared = compared.joined(comparer.compare(further))
        chances, ceilings, signs = _chances(comparer, compared)
    for sign in signs:
        name = pool.traits[sign.place].name
        log.info(
            "%s: alike records that differ in %s are one thing in %.0f%% of cases", pool, name, 100 * sign.if_shown
        )
    return compared, chances, ceilings, np.append(np.ones(len(pairs.first)), stands_for)


def _by_equality(pool: Pool, said: Said) -> tuple[Comparison, Floats, Floats, Floats] | None:
    copies, of_copies = exact_copies(pool)
    keys = each_once([copies.take(of_copies >= LIKELY).keys(pool.size), *said])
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


def _are_kinds(pool: Pool, compared: Comparison, chances: Floats) -> bool:
    """As in a fleet, where the planes of one model are alike in everything."""
    naming = [place for place, trait in enumerate(pool.traits) if names_things(trait)]
    names = group_ids([pool.traits[place].codes + 1 for place in naming], pool.size)
    is_named = np.any([pool.traits[place].codes >= 0 for place in naming], axis=0)
    worded = [place for place in naming if not pool.traits[place].is_coded]
    has_typo = (compared.levels[worded] == Level.SLIP).any(axis=0)
    is_crowded = (count_in(names, names)[is_named] >= CROWD).mean() > CROWDED_SHARE
    return bool(is_crowded and chances @ has_typo <= LEAST_TYPOS * chances.sum())
