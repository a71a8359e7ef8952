"""When likeness is not identity: twins, a father and son, a product's variants, one customer's orders.

Such kin share much that is rare, as duplicates do. But mistakes fall on every column, while kin differ in the same one
again and again. So a column that differs far more often than the others tells things apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats
from graphmend.imputer.duplicates.comparing import Comparer
from graphmend.imputer.duplicates.grams import is_long_text
from graphmend.imputer.duplicates.likeness import Level, Levels
from graphmend.imputer.duplicates.meanings import is_changeable, is_personal
from graphmend.imputer.duplicates.pools import names_things
from graphmend.imputer.duplicates.traits import Form

MOST_CONFLICTS, MOST_VARIANTS = 0.6, 0.75
"""In no column do more duplicates conflict, or differ at all."""
UNEVEN_MISTAKES = 4
"""One column may have this many times the mistakes of a typical one."""
TYPICAL = 0.5
UNTIDY = 0.25
ALLOWED_ANYWAY = 0.4
"""Pairs. It is less than half of one, so that a lone conflict is more likely kin than a mistake."""
NOT_SURE = 0.85
"""Where an odd difference is not in a name or a date, the pair is still likely one thing, but a person should look."""
CROWDED = 0.03
"""If this share of all values is one edit away, as among years, then one edit is a difference and no typo."""
WORTH_COUNTING, MOST_PAIRS = 0.05, 10_000
LIKELY_KIN = 0.1
"""Where so few of the pairs that differ are duplicates, a pair with a blank there is in doubt too."""


class _Test(NamedTuple):
    place: int
    from_level: Level
    chance: float
    """That any two things differ so."""
    most: float
    like: Level | None
    """The mistakes of other traits that it is held against, if any."""
    is_decisive: bool


class Sign(NamedTuple):
    """A difference in one trait, with the share of alike pairs that are duplicates."""

    place: int
    from_level: Level
    if_shown: float
    if_not: float

    def factors(self, levels: Levels) -> Floats:
        by_level = np.where(np.arange(len(Level)) >= self.from_level, self.if_shown, self.if_not)
        by_level[Level.BLANK] = np.sqrt(self.if_shown * self.if_not) if self.if_shown < LIKELY_KIN else 1
        return np.asarray(by_level[levels[self.place]])


def not_kin(signs: list[Sign], levels: Levels) -> Floats:
    """For each pair: the chance that it is one thing, if it is too alike for chance."""
    factors, capped = np.ones(levels.shape[1]), np.zeros(levels.shape[1], bool)
    for sign in signs:
        own = sign.factors(levels)
        capped |= own == NOT_SURE
        factors *= np.where(own == NOT_SURE, 1, own)
    return np.where(capped, np.minimum(factors, NOT_SURE), factors)


def signs_of_kin(comparer: Comparer, levels: Levels, alike: Floats) -> list[Sign]:
    """Take the plainest sign, set aside the pairs that show it, and look at the rest again."""
    kept = np.flatnonzero(alike > WORTH_COUNTING)
    kept = kept[:: len(kept) // MOST_PAIRS + 1]
    levels, alike, signs = levels[:, kept], alike[kept].astype(np.float32), list[Sign]()
    tests = list(_tests(comparer))
    if not tests:
        return []
    known = (levels > Level.BLANK).astype(np.float32)
    differ = {level: (levels >= level).astype(np.float32) for level in (Level.SLIP, Level.MOST)}
    is_varied = comparer.chance_rates[:, Level.EQUAL] < 0.5
    is_fixed = np.array([not is_changeable(trait.name) for trait in comparer.pool.traits])
    is_worded = np.array([not trait.is_coded for trait in comparer.pool.traits])
    respelt = ((levels == Level.SLIP) | (levels == Level.PART)) & is_worded[:, None]
    is_tied = np.eye(len(levels), dtype=bool)
    for place, implied in enumerate(comparer.implied):
        is_tied[place, implied] = is_tied[implied, place] = True

    def sign_of(test: _Test) -> Sign:
        shown = levels[test.place] >= test.from_level
        pairs, agreeing = max(float(alike @ known[test.place]), 1e-9), alike * ~shown
        share = float(alike @ shown) / pairs
        loose = _split(share * pairs / (pairs + 1), test.most, test.chance, pairs)
        if test.like is None:
            return Sign(test.place, test.from_level, *loose)
        # A full name differs whenever its surname does, which has a test of its own.
        share = float(alike @ (shown & (levels[comparer.implied[test.place]] < Level.MOST).all(axis=0))) / pairs
        compared = known @ agreeing
        others = is_varied & (compared > compared.max() / 5) & ~is_tied[test.place]
        rates = differ[test.like] @ agreeing / np.maximum(compared, 1e-9)
        usual = min(
            (np.quantile(rates[some], TYPICAL) for some in (others, others & is_fixed) if some.any()), default=0
        )
        strict = _split(share, min(test.most, UNEVEN_MISTAKES * usual + ALLOWED_ANYWAY / pairs), test.chance, pairs)
        if not test.is_decisive:
            # Variants of one thing are otherwise exact copies. Duplicates are as untidy with the difference as without.
            is_untidy = respelt[~is_tied[test.place]].any(axis=0)
            untidy = [float(some @ is_untidy / (some.sum() + 1)) for some in (alike * shown, agreeing)]
            if untidy[0] >= max(untidy[1] / 2, UNTIDY):
                strict = loose
            elif loose[0] == 1:
                strict = (max(strict[0], NOT_SURE), 1)
        return Sign(test.place, test.from_level, *min(strict, loose))

    while found := [(sign, test) for test in tests if (sign := sign_of(test)).if_shown < 1]:
        # Of signs that are about as plain, the one that chance hides least leaves the fewest pairs in doubt.
        sign, test = min(found, key=lambda each: (round(each[0].if_shown, 1), -each[1].chance))
        signs.append(sign)
        if sign.if_shown >= NOT_SURE:
            return [sign for sign, _ in found] + signs[:-1]
        tests.remove(test)
        alike = alike * not_kin([sign], levels).astype(np.float32)
    return signs


def _tests(comparer: Comparer) -> Iterator[_Test]:
    pool = comparer.pool
    main = next((trait for trait in pool.traits if names_things(trait) and not trait.is_coded), None)
    for place, trait in enumerate(pool.traits):
        is_own = trait is main or trait.form is Form.TIME or is_personal(trait.name)
        # Two sources each word the other traits in their own way.
        if trait.form is Form.NEIGHBOURS or (pool.is_across and (not is_own or is_long_text(pool, trait))):
            continue
        rates, is_fixed = comparer.chance_rates[place], not is_changeable(trait.name)
        is_crowded = trait.is_coded and rates[Level.SLIP] > CROWDED
        level, like = Level.SLIP if is_crowded else Level.MOST, Level.MOST if is_fixed else None
        yield _Test(place, level, rates[level:].sum(), MOST_CONFLICTS, like, is_own)
        if (is_own or trait.is_coded) and not is_crowded and not pool.is_across:
            level, like = (
                Level.SLIP if trait.is_coded else Level.PART,
                Level.SLIP if is_fixed and trait.is_coded else None,
            )
            yield _Test(place, level, rates[level:].sum(), MOST_VARIANTS, like, False)


def _split(share: float, allowed: float, chance: float, pairs: float) -> tuple[float, float]:
    """The share of duplicates among the pairs that differ, and among those that agree.

    Duplicates differ at the `allowed` rate, and kin as often as any two things do.
    """
    if share <= allowed:
        return 1.0, 1.0
    by_chance = 1 - chance
    if pairs * by_chance * share > 10 and 1 - share < by_chance / 2:
        chance = 1  # they agree far less than by chance, as one place's years do, so kin never agree
    kin = (share - allowed) / max(max(chance, share) - allowed, 1e-9)
    return (1 - kin) * allowed / share, min((1 - kin) * (1 - allowed) / max(1 - share, 1e-9), 1)
