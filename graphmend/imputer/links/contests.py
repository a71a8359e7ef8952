"""Each hidden link beside the wrong candidates of its own question, which are what it must beat."""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, sum_by
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.links.evidence import Candidates


class Contests:
    def __init__(self, rows: Candidates, is_link: Mask, offsets: Floats) -> None:
        """A question's rows must lie together. Each wrong one stands for e to its offset, as it is from a sample."""
        questions = np.cumsum(np.r_[0, (np.diff(rows.steps) != 0) | (np.diff(rows.nodes) != 0)])
        self._wrong, self._questions, self._worth = np.flatnonzero(~is_link), questions, np.exp(offsets)
        wrong_counts = np.bincount(questions[self._wrong], minlength=questions[-1] + 1)
        self.links = np.flatnonzero(is_link & (wrong_counts[questions] > 0))
        own = questions[self.links]
        self._firsts, self._counts = np.searchsorted(questions[self._wrong], own), wrong_counts[own]
        self.shares = 1 / np.bincount(own)[own]
        """Of each link, among those of its question."""

    def rivals(self, contests: Positions, count: int, random: np.random.Generator) -> tuple[Positions, Floats]:
        """Rows drawn evenly from each contest's wrong ones, and how many each stands for. shape: (contests, count)"""
        places = (np.arange(count) + random.random((len(contests), 1))) / count
        rows = self._wrong[self._firsts[contests, None] + (places * self._counts[contests, None]).astype(np.int64)]
        return rows, self._worth[rows] * self._counts[contests, None] / count

    def loss(self, scores: Floats) -> float:
        """The mean surprise at each link's winning, if candidates win by their odds."""
        against = sum_by(self._questions[self._wrong], (self._worth * np.exp(scores))[self._wrong])
        return float(np.log1p(against[self._questions[self.links]] / np.exp(scores[self.links])).mean())
