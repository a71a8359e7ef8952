"""Going on after a transaction that was too large, or that held a value which the store does not allow."""

from collections.abc import Callable
from typing import TypeVar

import polars as pl

from graphmend.graph_schema.errors import ConstraintError, StoreMemoryError

T = TypeVar("T")
Batch = TypeVar("Batch", pl.DataFrame, range)
TOUCHED_CELLS = 200_000
"""To change an element, Neo4j loads all its properties. It does not count that memory, so its heap can run out."""


def in_halves(
    transaction: Callable[[Batch], T], batch: Batch, on_refusal: Callable[[Batch, ConstraintError], T] | None = None
) -> list[T]:
    """Halve the batch for as long as that helps. A single row that breaks a constraint goes to `on_refusal`.

    The error does not say which row it was, and the transaction that it ended has changed nothing.
    """
    try:
        return [transaction(batch)]
    except StoreMemoryError:
        if len(batch) <= 1:
            raise
    except ConstraintError as error:
        if on_refusal is None:
            raise
        if len(batch) <= 1:
            return [on_refusal(batch, error)]
    middle = len(batch) // 2
    return [result for half in (batch[:middle], batch[middle:]) for result in in_halves(transaction, half, on_refusal)]
