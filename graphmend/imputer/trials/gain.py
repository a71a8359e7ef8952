"""Whether a quick trial shows that a network is worth its time."""

from typing import NamedTuple

from graphmend.graph_schema.columns.coded import Floats

STANDARD_ERRORS = 2
"""Luck alone then starts a network for one property in forty."""


class Gain(NamedTuple):
    """What a cheap stand-in for a network takes off the loss of the other engines, as a share of that loss."""

    share: float
    standard_error: float

    @classmethod
    def between(cls, without: Floats, with_it: Floats) -> "Gain":
        """Both are held-out losses on the same hidden cells. shape: (cells,)

        >>> import numpy as np
        >>> Gain.between(np.array([2.0, 2.0]), np.array([1.0, 1.0]))
        Gain(share=0.5, standard_error=0.0)
        """
        if not without.sum():
            return cls(0.0, 0.0)
        saved = (without - with_it) / without.mean()
        return cls(float(saved.mean()), float(saved.std() / len(saved) ** 0.5))

    def reaches(self, least: float) -> bool:
        return self.share >= max(least, STANDARD_ERRORS * self.standard_error)
