"""A sign of kin is a kind of difference that tells alike records apart. These are the ones to look for."""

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

NOT_SURE = 0.85
"""The most for a pair that is likely one thing, but that a person should look at. It is below the default to merge."""
MOST_CONFLICTS, MOST_VARIANTS = 0.6, 0.75
"""In no column do more duplicates conflict, or differ at all."""
CROWDED = 0.03
"""If this share of all values is one edit away, as among years, then one edit is a difference and no typo."""
NEARLY_UNIQUE = 0.9
"""Words of which this share differ are a thing's own name, whatever their column is called."""


class Sign(NamedTuple):
    """With the share of duplicates among the alike pairs that show it, and among those that do not."""

    places: tuple[int, ...]
    """Of the traits that all differ."""
    from_level: Level
    if_shown: float
    if_not: float
    if_blank: float = 1

    def factors(self, levels: Levels) -> Floats:
        by_level = np.where(np.arange(len(Level)) >= self.from_level, self.if_shown, self.if_not)
        by_level[Level.BLANK] = self.if_blank
        return np.asarray(by_level[levels[list(self.places)].min(axis=0)])


class Test(NamedTuple):
    place: int
    from_level: Level
    chance: float
    """That any two things differ so."""
    most: float
    """The share of duplicates that may differ so, however dirty the data."""
    like: Level | None
    """From this level, the differences in other traits show how dirty it is."""
    is_decisive: bool
    """A name or a date. If it differs more than mistakes explain, that settles it."""


def not_kin(signs: list[Sign], levels: Levels) -> Floats:
    """For each pair: the chance that it is one thing, if it is too alike for chance."""
    factors, capped = np.ones(levels.shape[1]), np.zeros(levels.shape[1], bool)
    jointly = np.ones(levels.shape[1])
    for sign in signs:
        own = sign.factors(levels)
        if len(sign.places) > 1:  # three columns that differ for one cause make three such signs
            jointly = np.minimum(jointly, own)
            continue
        capped |= own == NOT_SURE  # two reasons to look are no reason to doubt more
        factors *= np.where(own == NOT_SURE, 1, own)
    return np.asarray(np.minimum(factors * jointly, np.where(capped, NOT_SURE, 1)))


def tests_for(comparer: Comparer) -> Iterator[Test]:
    pool = comparer.pool
    names = [trait for trait in pool.traits if names_things(trait) and not trait.is_coded]
    for place, trait in enumerate(pool.traits):
        is_fixed, rates = not is_changeable(trait.name), comparer.chance_rates[place]
        is_unique = trait in names and is_fixed and len(trait.values) > NEARLY_UNIQUE * trait.counts.sum()
        is_decisive = is_unique or trait in names[:1] or trait.form is Form.TIME or is_personal(trait.name)
        # Two sources each word the other traits in their own way.
        if trait.form is Form.NEIGHBOURS or (pool.is_across and (not is_decisive or is_long_text(pool, trait))):
            continue
        is_crowded = trait.is_coded and rates[Level.SLIP] > CROWDED
        level = Level.SLIP if is_crowded else Level.MOST
        yield Test(place, level, rates[level:].sum(), MOST_CONFLICTS, Level.MOST, is_decisive)
        if is_crowded or pool.is_across:
            continue
        if trait.is_coded:  # serial numbers differ by one digit
            yield Test(
                place, Level.SLIP, rates[Level.SLIP :].sum(), MOST_VARIANTS, Level.SLIP if is_fixed else None, False
            )
        elif is_decisive:  # a band's name is part of its collaborations'
            yield Test(place, Level.PART, rates[Level.PART :].sum(), MOST_VARIANTS, Level.SLIP, False)
