"""From pairs to groups. Two groups join only if their records are alike on average, so a weak pair chains nothing."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from graphmend.graph_schema.columns.coded import Floats, Mask, count_in, distinct, spread, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.candidates import Pairs, each_once
from graphmend.imputer.duplicates.comparing import components

LIKELY = 0.5
"""From this chance, two are more likely one thing than not."""
RIVAL, SUREST_RIVAL = 0.9, 0.9999
"""Another group is a rival from the first mean chance. Beyond the second, two are equally good."""
PARTNERS, PAIRS_IN_CHAINS = (8, 32), 1_000_000
"""In a long chain each record is compared with a sample: so many others at least and at most, as these pairs allow."""


class Judged(NamedTuple):
    pairs: Pairs
    chances: Floats
    ceilings: Floats
    """The chance that a pair is not kin, which no further likeness can raise."""
    weights: Floats
    """How many pairs each stands for."""
    same: Mask
    apart: Mask
    """What people have said."""


class Groups(NamedTuple):
    group: Positions
    """shape: (records,)"""
    confidence: Floats
    """The weakest join between the record and its group's core."""


def pairs_within(groups: Positions) -> tuple[Positions, Floats]:
    """The keys of pairs that are in one group, and for each record how many of its pairs one of those stands for."""
    size, partners = len(groups), np.clip(PAIRS_IN_CHAINS // len(groups), *PARTNERS)
    order = np.random.default_rng(0).permutation(np.flatnonzero(count_in(groups, groups) > 2))
    order = order[np.argsort(groups[order], kind="stable")]
    sizes, starts = np.bincount(groups)[groups[order]], np.searchsorted(groups[order], groups[order])
    places, steps = spread(np.ones(len(order), np.int64), np.minimum(sizes // 2, partners))
    others = starts[places] + (places - starts[places] + steps) % sizes[places]
    keys = each_once([Pairs(order[places], order[others]).keys(size)])
    return keys, np.maximum(count_in(groups, groups) / (2 * partners), 1)


def grouped(size: int, judged: Judged) -> Groups:
    """Average linkage, in rounds that join the groups that are each other's best. `same` and `apart` bind."""
    pairs, chances, ceilings, weights, same, apart = judged
    group = components(pairs.take(same), size)
    sizes, confidence = np.bincount(group, minlength=size), np.ones(size)
    chains = components(pairs.take(same | (chances >= LIKELY / 2)), size)
    inside = np.flatnonzero(chains[pairs.first] == chains[pairs.second])
    links = Pairs(group[pairs.first[inside]], group[pairs.second[inside]])
    sums = [(weights * each)[inside] for each in (np.where(apart, -np.inf, chances), ceilings, 1)]
    while True:
        between = np.flatnonzero(links.first != links.second)
        keys = links.take(between).keys(size)
        once, again = distinct(keys)
        links, sums = Pairs.of(keys[once], size), [sum_by(again, each[between]) for each in sums]
        means = sums[0] / sums[2]
        likely = np.flatnonzero(means >= LIKELY)
        if not len(likely):
            return Groups(group, np.minimum(confidence, _against_rivals(group, judged)))
        # Ties are broken at random, or a group of equal records would grow by one in a round.
        scores = means[likely].round(2) + np.random.default_rng(0).random(len(likely)) / 1000
        (first, second), best = links.take(likely), np.zeros(size)
        np.maximum.at(best, first, scores)
        np.maximum.at(best, second, scores)
        joins = likely[(scores == best[first]) & (scores == best[second])]
        first, second = links.take(joins)
        is_first_core = sizes[first] >= sizes[second]
        core, joining = np.where(is_first_core, first, second), np.where(is_first_core, second, first)
        limit, into = np.ones(size), np.arange(size)
        sure = _confidence(means[joins], sums[1][joins] / sums[2][joins], sizes[core] / sizes[joining])
        limit[core] = np.where(sizes[core] == 1, sure, 1)
        limit[joining], into[joining] = sure, core
        sizes[core] += sizes[joining]
        confidence, group = np.minimum(confidence, limit[group]), into[group]
        links = Pairs(into[links.first], into[links.second])


def _confidence(means: Floats, ceilings: Floats, sizes: Floats) -> Floats:
    """The larger a group, the likelier that one more record is of it. Pairs know nothing of that."""
    ceilings = np.maximum(ceilings, means)
    return np.asarray(ceilings * expit(logit(np.minimum(means / ceilings, 1)) + np.log(sizes)))


def _against_rivals(group: Positions, judged: Judged) -> Floats:
    """A record that fits two groups, as one without a first name fits both twins, is sure of neither."""
    size, (first, second) = len(group), judged.pairs
    is_torn = np.zeros(size, bool)
    between = (group[first] != group[second]) & (judged.chances >= RIVAL) & ~judged.apart
    is_torn[first[between]] = is_torn[second[between]] = True
    records, others = np.append(first, second), np.append(second, first)
    torn = np.flatnonzero(is_torn[records])
    once, again = distinct(records[torn] * size + group[others[torn]])
    chances = np.clip(judged.chances * ~judged.apart, 0, SUREST_RIVAL)[torn % max(len(first), 1)]
    means, records, is_own = sum_by(again, chances) / np.bincount(again), records[torn[once]], group[others[torn[once]]]
    is_own, odds = is_own == group[records], means / (1 - means)
    own, rivals = sum_by(records, odds * is_own, size), sum_by(records, odds * (~is_own & (means >= RIVAL)), size)
    return np.where(rivals > 0, np.maximum(own / (own + rivals + 1e-9), LIKELY), 1)
