"""How far apart two values are, by their kind."""

import inspect
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

from graphmend.graph_schema.columns.coded import Column, Domain, Floats
from graphmend.graph_schema.errors import InputError, RuleError
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import EARTH_RADIUS_KM

Values = tuple[Column, ...]
"""One column, or a latitude and a longitude."""
CHEAPER_IN_A_TABLE = 8
"""A pair of texts costs about this much less in a whole table than alone."""


@dataclass(frozen=True)
class Distance:
    types: frozenset[ValueType]
    between: Callable[[Values, Values], Floats]
    """Element by element, with NumPy's broadcasting. It is NaN where a value is unknown."""


def _difference(first: Values, second: Values) -> Floats:
    with np.errstate(over="ignore"):
        return np.abs(first[0].numbers - second[0].numbers)


def _kilometres(first: Values, second: Values) -> Floats:
    lat, lon, other_lat, other_lon = (np.radians(column.numbers) for column in (*first, *second))
    chord = np.sin((lat - other_lat) / 2) ** 2 + np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    distance: Floats = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(chord, 1)))
    return distance


def _scored(scorer: Callable[..., float], items: Callable[[Domain], list[Any]]) -> Callable[[Values, Values], Floats]:
    def present(column: Column) -> tuple[list[Any], Positions]:
        codes, places = np.unique(np.maximum(column.codes, 0), return_inverse=True)
        every = column.domain.remember(items, items)
        return [every[code] for code in codes], places

    def between(first: Values, second: Values) -> Floats:
        known = first[0].known & second[0].known
        if not known.any():
            return np.full(known.shape, np.nan)
        (left, rows), (right, columns) = present(first[0]), present(second[0])
        if len(left) * len(right) <= CHEAPER_IN_A_TABLE * known.size:
            scores = process.cdist(left, right, scorer=scorer, dtype=np.float64)[rows, columns]
        else:
            scores = process.cpdist(
                [left[i] for i in rows], [right[i] for i in columns], scorer=scorer, dtype=np.float64
            )
        return np.where(known, scores, np.nan)

    return between


def _word_sets(domain: Domain) -> list[list[str]]:
    """On sorted sets, the normalised Indel distance is the share of words that only one of the texts has."""
    return [sorted(set(text.lower().split(" ")) - {""}) for text in domain.texts]


_NUMBERS = frozenset({ValueType.INTEGER, ValueType.REAL})
_TEXT = frozenset({ValueType.TEXT})
DISTANCES = {
    "diff": Distance(_NUMBERS, _difference),
    "days": Distance(frozenset({ValueType.DATE, ValueType.DATETIME}), _difference),
    "edit": Distance(_TEXT, _scored(Levenshtein.distance, lambda domain: domain.texts)),
    "token": Distance(_TEXT, _scored(Indel.normalized_distance, _word_sets)),
    "km": Distance(_NUMBERS, _kilometres),
}
BUILT_IN = frozenset(DISTANCES)


def distance_named(name: str) -> Distance:
    if name not in DISTANCES:
        raise RuleError(f"there is no distance {name!r}. Use {', '.join(DISTANCES)}, or add yours with --distances")
    return DISTANCES[name]


def register_distance(name: str, function: Callable[[Any, Any], float]) -> None:
    """Let rules and `graphmend.toml` name a function of two values as a distance."""
    if name in BUILT_IN:
        raise InputError(f"{name} is a built-in distance. Give yours another name.")

    def scorer(first: Any, second: Any, **_: object) -> float:
        try:
            return float(function(first[0], second[0]))
        except Exception as error:
            raise InputError(
                f"Your distance {name} failed: {error!r}. It must return a number for any two values."
            ) from error

    # rapidfuzz takes a NaN or None for a missing value, so each value goes in a tuple.
    DISTANCES[name] = Distance(frozenset(ValueType), _scored(scorer, lambda domain: [(v,) for v in domain.values]))


def register_file(path: Path) -> None:
    """Register each public function that a Python file defines."""
    try:
        definitions = runpy.run_path(str(path), run_name="distances")
    except Exception as error:
        raise InputError(f"Cannot run {path}: {error!r}. --distances takes a Python file of functions.") from error
    for name, function in definitions.items():
        if inspect.isfunction(function) and function.__module__ == "distances" and not name.startswith("_"):
            register_distance(name, function)
