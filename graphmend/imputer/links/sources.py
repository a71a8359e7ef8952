"""One source's scores for the ends of a batch of questions."""

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, Mask, ranks_within
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.rule_miner.links.network import Matrix, find, rows_of


class Scores:
    """A pair is `place of the question * size + end`."""

    def __init__(self, size: int) -> None:
        self.size = size

    def at(self, pairs: Positions) -> Floats:
        """NaN where the source says nothing."""
        raise NotImplementedError

    def leading(self, most: int, is_open: Mask, known: Positions) -> tuple[Positions, Floats]:
        """At least each question's best pairs, with their scores, among the open ends and without the known pairs."""
        raise NotImplementedError

    def best(self, most: int, is_open: Mask, known: Positions) -> tuple[Positions, Floats, Positions]:
        """Each question's best pairs in order, their scores, and their ranks from 0."""
        pairs, scores = self.leading(most, is_open, known)
        order = by_question(pairs // self.size, scores)
        ranks = ranks_within(pairs[order] // self.size)
        order = order[ranks < most]
        return pairs[order], scores[order], ranks[ranks < most]


def by_question(places: Positions, scores: Floats) -> Positions:
    """The order by question, and then from the highest score down. One sort is several times as quick as two."""
    span = float(np.ptp(scores)) + 1 if len(scores) else 1.0
    return np.argsort(places * span - scores)


class SparseScores(Scores):
    def __init__(self, size: int, pairs: Positions, scores: Floats) -> None:
        super().__init__(size)
        self._pairs, self._scores = pairs, np.append(scores, np.nan)

    @classmethod
    def of(cls, matrix: Matrix) -> "SparseScores":
        matrix.sort_indices()
        return cls(matrix.shape[1], rows_of(matrix) * matrix.shape[1] + matrix.indices, np.log(matrix.data))

    def at(self, pairs: Positions) -> Floats:
        return self._scores[find(pairs, self._pairs)]

    def leading(self, most: int, is_open: Mask, known: Positions) -> tuple[Positions, Floats]:
        kept = np.append(is_open[self._pairs % self.size], False)
        kept[find(known, self._pairs)] = False
        return self._pairs[kept[:-1]], self._scores[kept]


class DenseScores(Scores):
    def __init__(self, size: int, ends: Positions, scores: Floats) -> None:
        """shape of `scores`: (questions, ends)"""
        super().__init__(size)
        self._ends, self._scores = ends, scores

    def at(self, pairs: Positions) -> Floats:
        if not len(self._ends):
            return np.full(len(pairs), np.nan)
        columns = find(pairs % self.size, self._ends)
        return np.where(columns < 0, np.nan, self._scores[pairs // self.size, columns])

    def leading(self, most: int, is_open: Mask, known: Positions) -> tuple[Positions, Floats]:
        scores = np.where(is_open[self._ends] & (self._scores != 0), self._scores, -np.inf)
        columns = find(known % self.size, self._ends)
        scores[known[columns >= 0] // self.size, columns[columns >= 0]] = -np.inf
        least = np.partition(scores, -most, axis=1)[:, [-most]] if len(self._ends) > most else -np.inf
        places, columns = np.divmod(np.flatnonzero((scores >= least) & (scores > -np.inf)), max(len(self._ends), 1))
        return places * self.size + self._ends[columns], scores[places, columns]
