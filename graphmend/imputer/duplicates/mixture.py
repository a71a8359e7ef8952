"""The odds that two records are one thing, with no labels: Fellegi and Sunter's model, fitted by EM.

Each trait adds the log of how much more often duplicates are so alike than different things are.
"""

from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Floats
from graphmend.imputer.duplicates.comparing import Comparer, Comparison
from graphmend.imputer.duplicates.likeness import Level, Levels
from graphmend.imputer.duplicates.meanings import is_whereabouts
from graphmend.imputer.duplicates.pools import Pool
from graphmend.imputer.duplicates.traits import Form

USUAL_RATES = np.array([0, 0.7, 0.17, 0.02, 0.03, 0.02, 0.02, 0.04])
"""How often duplicates reach each level, until the data says otherwise. They count as `PRIOR_PAIRS` pairs."""
PRIOR_PAIRS = 10
PARTIAL = 0.9
"""Values that agree in part often do so together, as a street and the start of a phone number do."""
UNSEEN_DUPLICATES = 2
"""Added to those that are found, so that a table's only one need not vouch for itself."""
NAME_ALONE, RARE = 1.5, 10
"""In a list of nothing else, names tell things apart. One that a list ten times as long would lack gets more nats."""
USUAL_DUPLICATES = 0.05
"""Pairs for each record, to start from."""


class Mixture(NamedTuple):
    rates: Floats
    """shape: (traits, levels). How often duplicates, neither blank, reach each level."""
    prior: float
    """The log odds of any pair."""

    @classmethod
    def usual(cls, pool: Pool) -> "Mixture":
        return cls(np.tile(USUAL_RATES, (len(pool.traits), 1)), np.log(USUAL_DUPLICATES * pool.size / pool.pairs))

    @classmethod
    def of(cls, pool: Pool, levels: Levels, chances: Floats, sampled: float = 1) -> "Mixture":
        """What these pairs show, which are the share `sampled` of all candidates."""
        counts = np.array([np.bincount(own, chances, len(Level)) for own in levels]) + PRIOR_PAIRS * USUAL_RATES
        counts[:, Level.BLANK] = 0
        duplicates = chances.sum() / sampled + min(USUAL_DUPLICATES * pool.size, UNSEEN_DUPLICATES)
        return cls(counts / counts.sum(axis=1, keepdims=True), np.log(duplicates / pool.pairs))

    def log_odds(self, comparer: Comparer, compared: Comparison) -> Floats:
        parts = [self.evidence(comparer, some).sum(axis=0, dtype=float) for some in compared.in_parts()]
        log_odds = np.concatenate([np.zeros(0), *parts]) + self.prior
        if sum(trait.form is not Form.NEIGHBOURS for trait in comparer.pool.traits) == 1:
            is_rare = compared.surprise[0] > np.log(RARE * comparer.things)
            log_odds += NAME_ALONE * (is_rare & (compared.levels[0] <= Level.SLIP))
        return log_odds

    def evidence(self, comparer: Comparer, compared: Comparison) -> Floats:
        """shape: (traits, pairs). A trait counts only for what it says beyond those that it implies."""
        traits, evidence = comparer.pool.traits, compared.surprise.astype(np.float32)
        for place in sorted(range(len(traits)), key=lambda place: (len(traits[place].values), place)):
            levels, own = compared.levels[place], evidence[place]
            own += np.log(np.append(1, self.rates[place, 1:]), dtype=np.float32)[levels]
            # Related things share words too, so that a partial likeness never settles it alone.
            is_partial = (levels >= Level.SHORT) | (traits[place].form is Form.NEIGHBOURS)
            np.minimum(
                own, np.minimum(PARTIAL * np.maximum(own, 0), np.log(comparer.things)), out=own, where=is_partial
            )
            if implied := comparer.implied[place]:
                said = evidence[implied]
                for_it, against = np.maximum(said, 0).sum(axis=0), np.minimum(said, 0).sum(axis=0)
                own -= np.clip(own, against, for_it)
        # Everyone in a building shares where to reach them, however many columns spell it out.
        places = [place for place, trait in enumerate(traits) if is_whereabouts(trait.name)]
        if places and comparer.is_named_apart:
            for_it = np.maximum(evidence[places], 0)
            evidence[places] -= for_it * (1 - np.minimum(np.log(comparer.things) / (for_it.sum(axis=0) + 1e-6), 1))
        return evidence
