"""One Gaussian over a table with blanks. It finds every linear relation, whichever cells a row lacks."""

import numpy as np
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Floats
from graphmend.imputer.models import Array

ITERATIONS = 3
"""Most cells are known, so it settles quickly."""
RIDGE, RIDGE_PER_COLUMN = 1e-5, 0.01
"""Pulls towards independence. The second fades with the rows, and keeps a wide table from fitting noise."""
BATCH_ROWS = 2_000
"""It bounds the memory of their covariances."""


class Gaussian(Struct, frozen=True):
    mean: Array
    """shape: (columns,)"""
    precision: Array
    """The inverse of the covariance. shape: (columns, columns)"""

    @classmethod
    def fit(cls, table: Floats) -> "Gaussian":
        """By expectation maximisation: Dempster, Laird and Rubin, JRSS B 39, 1977."""
        rows, width = table.shape
        mean = np.nansum(table, axis=0) / np.maximum(np.isfinite(table).sum(axis=0), 1)
        fitted, filled = None, np.where(np.isnan(table), mean, table)
        doubt: Floats = np.zeros((width, width))
        for _ in range(ITERATIONS + 1):
            if fitted:
                filled, doubt = fitted._expect(table)
            centred = filled - filled.mean(axis=0)
            covariance = (
                centred.T @ centred + doubt + np.eye(width) * (RIDGE * rows + RIDGE_PER_COLUMN * width)
            ) / rows
            fitted = cls(filled.mean(axis=0), np.linalg.inv(covariance))
        assert fitted
        return fitted

    def complete(self, table: Floats) -> Floats:
        """Fill each blank with its mean, given the rest of its row."""
        return self._expect(table)[0]

    def _expect(self, table: Floats) -> tuple[Floats, Floats]:
        """The filled table, and the sum over its rows of the covariance of their blanks."""
        is_blank, width = np.isnan(table), table.shape[1]
        filled, doubt = np.where(is_blank, 0, table - self.mean), np.zeros(width * width)
        pull, counts = filled @ self.precision, is_blank.sum(axis=1)
        for count in np.unique(counts[counts > 0]):  # rows with equally many blanks are solved together
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, len(alike) // BATCH_ROWS + 1):
                places = np.nonzero(is_blank[rows])[1].reshape(len(rows), count)
                cells = places[:, :, None] * width + places[:, None, :]
                covariances = np.linalg.inv(self.precision.ravel()[cells])
                filled[rows[:, None], places] = -(covariances @ pull[rows[:, None], places, None])[..., 0]
                doubt += np.bincount(cells.ravel(), covariances.ravel(), len(doubt))
        return filled + self.mean, doubt.reshape(width, width)
