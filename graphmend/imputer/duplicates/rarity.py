"""How surprising it is that two different things share a value or a word. Surprise is in nats."""

from functools import cached_property

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.traits import Trait

LEAST_REPEAT = 0.01
"""A value that nobody else has is still expected this often in a table as large again."""


class Rarity:
    """It counts things and not records, or a thing's own copies would make its name look common."""

    def __init__(self, trait: Trait, shares: Floats) -> None:
        """`shares` has the share of a thing that each record is."""
        self.trait, known = trait, trait.codes >= 0
        self.holders = sum_by(trait.codes[known], shares[known], len(trait.values))
        self.things = max(float(self.holders.sum()), 2.0)

    @cached_property
    def word_holders(self) -> Floats:
        return np.asarray(self.trait.words.held.T @ self.holders)

    @cached_property
    def word_surprise(self) -> Floats:
        return self._surprise(self.word_holders)

    @cached_property
    def word_weight(self) -> Floats:
        """What a word is of its value, when it is asked how much of the value agrees."""
        return np.log1p(self.things / np.maximum(self.word_holders, 1))

    @cached_property
    def value_surprise(self) -> Floats:
        return self._surprise(self.holders)

    def share_of_others(self, codes: Positions, own: int) -> Floats:
        return np.maximum(self.holders[codes] - own, 0) / self.things

    def _surprise(self, holders: Floats) -> Floats:
        """The two that share it are left out. What then remains unseen gets Good and Turing's estimate."""
        once, twice = (holders < 1.5).sum(), (np.abs(holders - 2) <= 0.5).sum()
        unseen = np.clip((2 * twice + 0.5) / (once + 1), LEAST_REPEAT, 1)
        return np.asarray(np.log(self.things / (np.maximum(holders - 2, 0) + unseen)))
