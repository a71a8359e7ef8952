"""Hashes of cells. They are stored, so they use nothing that a library may change, as polars does its own hash."""

import zlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions, Snapshot

Hashes = NDArray[np.uint64]
"""Those of several cells are added, so their order does not count."""


def hash_cells(snapshot: Snapshot, field: Field, positions: Positions) -> Hashes:
    """An empty cell, and the position -1, give 0. The number 3 gives the same whether it is whole or real."""
    hashes, present = np.zeros(len(positions), np.uint64), np.flatnonzero(positions >= 0)
    values = snapshot.values(field).gather(positions[present])
    known = present[values.is_not_null().to_numpy()]
    hashes[known] = mixed(mixed(_as_bits(values.drop_nulls())) + np.uint64(zlib.crc32(field.name.encode())))
    return hashes


def mixed(hashes: Hashes) -> Hashes:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014), after which a sum tells which parts belonged together."""
    bits: Hashes = hashes + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


def _as_bits(values: pl.Series) -> Hashes:
    if values.dtype == pl.String:
        texts = values.unique()
        sums = [zlib.crc32(text.encode()) for text in texts.to_list()]
        values = values.replace_strict(texts, sums, return_dtype=pl.Int64) if sums else values
    elif values.dtype.is_temporal():
        values = values.cast(pl.Datetime("us"))
    elif values.dtype.is_float():
        numbers = values.to_numpy().astype(np.float64)
        is_whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2.0**63)
        return np.where(is_whole, np.where(is_whole, numbers, 0).astype(np.int64), numbers.view(np.int64)).view(
            np.uint64
        )
    return values.cast(pl.Int64).to_numpy().view(np.uint64)
