"""When likeness is not identity: twins, a father and son, a product's variants, one customer's orders.

Such kin share much that is rare, as duplicates do. But mistakes fall on every column, each on its own, while kin differ
in the same ones again and again. So columns that differ far more often than the others tell things apart.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from graphmend.graph_schema.columns.coded import Floats
from graphmend.imputer.duplicates.comparing import Comparer
from graphmend.imputer.duplicates.grouping import LIKELY
from graphmend.imputer.duplicates.likeness import Level, Levels
from graphmend.imputer.duplicates.meanings import is_changeable
from graphmend.imputer.duplicates.signs import NOT_SURE, Sign, Test, not_kin, tests_for

WORTH_COUNTING, MOST_PAIRS = 0.05, 10_000
"""Less likely pairs are left out, and so many give the shares closely enough."""
UNEVEN_MISTAKES = 4
"""A column may have this many times the mistakes of a clean one."""
MISTAKES_TOGETHER = 3
"""A careless entry has several, so two columns may differ together this many times as often as by chance."""
ALLOWED_ANYWAY = 0.4
"""Pairs. It is less than half of one, so that a lone conflict is more likely kin than a mistake."""
MOVERS = 0.3
"""This share of duplicates may have another address or phone number, however clean the data."""
UNTIDY, LEAST_PAIRS = 0.25, 5
"""Duplicates are untidy if this share of at least so many spell some other column differently."""


def signs_of_kin(comparer: Comparer, levels: Levels, alike: Floats) -> list[Sign]:
    """Take the plainest sign, set aside the pairs that show it, and look at the rest again."""
    kept = np.flatnonzero(alike > WORTH_COUNTING)
    kept = kept[:: len(kept) // MOST_PAIRS + 1]
    pairs, tests, signs = _AlikePairs(comparer, levels[:, kept], alike[kept]), list(tests_for(comparer)), []
    while found := [(sign, test) for test in tests if (sign := pairs.sign_of(test)).if_shown < 1]:
        # Of signs that are about as plain, the one that chance hides least leaves the fewest pairs in doubt.
        sign, test = min(found, key=lambda each: (round(each[0].if_shown, 1), -each[1].chance))
        if sign.if_shown >= NOT_SURE:
            signs += [sign for sign, _ in found]
            break
        signs.append(sign)
        tests.remove(test)
        pairs.set_aside(sign)
    return signs if comparer.pool.is_across else signs + list(pairs.joint_signs())


class _AlikePairs:
    """shape of each table: (traits, pairs)"""

    def __init__(self, comparer: Comparer, levels: Levels, weights: Floats) -> None:
        self._comparer, self._levels, self._weights = comparer, levels, weights.astype(np.float32)
        traits = comparer.pool.traits
        self._known = (levels > Level.BLANK).astype(np.float32)
        self._differ = {level: (levels >= level).astype(np.float32) for level in (Level.SLIP, Level.MOST)}
        self._respelt = (levels > Level.EQUAL) & (levels < Level.MOST) & [[not t.is_coded] for t in traits]
        self._is_varied = comparer.chance_rates[:, Level.EQUAL] < 0.5
        self._is_fixed = np.array([not is_changeable(trait.name) for trait in traits])
        self._is_tied = np.eye(len(traits), dtype=bool)
        for place, implied in enumerate(comparer.implied):
            self._is_tied[place, implied] = self._is_tied[implied, place] = True

    def set_aside(self, sign: Sign) -> None:
        self._weights = self._weights * not_kin([sign], self._levels).astype(np.float32)

    def sign_of(self, test: Test) -> Sign:
        weights, shown = self._weights, self._levels[test.place] >= test.from_level
        pairs = max(float(weights @ self._known[test.place]), 1e-9)
        loose = _split(float(weights @ shown) / (pairs + 1), test.most, test.chance, pairs)
        if test.like is None:
            return Sign((test.place,), test.from_level, *loose)
        # A full name differs whenever its surname does, which has a test of its own.
        is_own = (self._levels[self._comparer.implied[test.place]] < Level.MOST).all(axis=0)
        allowed = UNEVEN_MISTAKES * self._usual_rate(test.place, test.like, weights * ~shown) + ALLOWED_ANYWAY / pairs
        allowed = min(max(allowed, 0 if self._is_fixed[test.place] else MOVERS), test.most)
        strict = _split(float(weights @ (shown & is_own)) / pairs, allowed, test.chance, pairs)
        if not test.is_decisive and self._are_untidy(test.place, weights * shown, weights * ~shown):
            strict = loose
        elif not test.is_decisive and (loose[0] == 1 or pairs < LEAST_PAIRS):
            strict = (max(strict[0], NOT_SURE), 1)
        if_shown, if_not = min(strict, loose)
        share = float(weights @ shown) / pairs
        if_blank = share * if_shown + (1 - share) * if_not if if_shown < LIKELY else 1
        return Sign((test.place,), test.from_level, if_shown, if_not, if_blank)

    def joint_signs(self) -> Iterator[Sign]:
        """Sisters differ in name and birthday at once. That shows even in data so dirty that either alone does not."""
        differ = self._differ[Level.MOST]
        both, each = (differ * self._weights) @ differ.T, (differ * self._weights) @ self._known.T
        compared = (self._known * self._weights) @ self._known.T
        for one, other in combinations(np.flatnonzero(self._is_fixed & self._is_varied).tolist(), 2):
            together = both[one, other]
            if together < LEAST_PAIRS or self._is_tied[one, other]:
                continue
            # What mistakes would give follows from the pairs that differ in only one of the two.
            alone = each[one, other] - together, each[other, one] - together
            expected = (alone[0] + 1) * (alone[1] + 1) / (compared[one, other] - sum(alone) - together + 1)
            if (share := MISTAKES_TOGETHER * expected / together) < 1 and not self._comparer.may_swap(one, other):
                yield Sign((one, other), Level.MOST, float(share), 1)

    def _usual_rate(self, place: int, level: Level, weights: Floats) -> float:
        """How often these pairs differ in a fairly clean trait. Some of the others may be signs of kin themselves."""
        compared = self._known @ weights
        rates = np.maximum(self._differ[level] @ weights - 1, 0) / np.maximum(compared, 1e-9)  # one case shows nothing
        others = self._is_varied & (compared > compared.max() / 5) & ~self._is_tied[place]
        samples = ((rates[others], 1 / 3), (rates[others & self._is_fixed], 1 / 2))
        return min((float(np.quantile(some, at)) for some, at in samples if len(some)), default=0)

    def _are_untidy(self, place: int, differing: Floats, agreeing: Floats) -> bool:
        """Variants of one thing are otherwise exact copies. Duplicates are as untidy with the difference as without."""
        is_untidy = self._respelt[~self._is_tied[place]].any(axis=0)
        shares = [float(some @ is_untidy / (some.sum() + 1)) for some in (differing, agreeing)]
        return min(shares) >= max(shares[1] / 2, UNTIDY) and agreeing.sum() >= LEAST_PAIRS


def _split(share: float, allowed: float, chance: float, pairs: float) -> tuple[float, float]:
    """The share of duplicates among the pairs that differ, and among those that agree.

    Duplicates differ at the `allowed` rate, and kin as often as any two things do.
    """
    if share <= allowed:
        return 1.0, 1.0
    if pairs * (1 - chance) * share > 2 * LEAST_PAIRS and 1 - share < (1 - chance) / 2:
        chance = 1  # they agree far less than by chance, as one place's years do, so kin never agree
    kin = (share - allowed) / max(max(chance, share) - allowed, 1e-9)
    return (1 - kin) * allowed / share, min((1 - kin) * (1 - allowed) / max(1 - share, 1e-9), 1)
