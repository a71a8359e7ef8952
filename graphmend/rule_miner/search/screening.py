"""Trying many formulas on a few rows, and counting the leads in full."""

import numpy as np
from msgspec.structs import replace

from graphmend.graph_schema.columns.coded import Floats, Mask
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.rule import SLACK, Dependency
from graphmend.rule_miner.patterns.terms import Term
from graphmend.rule_miner.search.context import LEAST_SCREENED, SCREENED_MISSES, Found, Search

SCREENED_ROWS = 120
"""Every triple of numbers is tried on these, and only the leads are counted in full."""
SCREENING_SLACK = 0.08
"""About three standard errors of a share of 0.9 in that sample."""


def tested_formula(search: Search, dependency: Dependency, baseline: float, about: Field) -> list[Found]:
    """Say that the result is rounded only if it is."""
    rounded = replace(dependency, then=replace(dependency.then, distance="diff", threshold=_rounding(search, about)))
    is_rounded = search.measure(rounded).violations < search.measure(dependency).violations / 2
    return search.tested(rounded if is_rounded else dependency, baseline, about)


def _rounding(search: Search, field: Field) -> float:
    return float(f"5e-{search.profile[field].decimals + 1}")


def equal_share(search: Search, term: Term, target: Floats, candidates: Floats) -> Floats:
    with np.errstate(all="ignore"):
        apart = np.abs(candidates - target)
        equal = apart <= _rounding(search, term.field) + SLACK * np.abs(target)
    known = (~np.isnan(apart)).sum(axis=1)
    return np.where(known >= LEAST_SCREENED, equal.sum(axis=1) / np.maximum(known, 1), 0)


def commonest_share(numbers: Floats) -> float:
    counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)[1]
    return float(counts.max(initial=1) / max(counts.sum(), 1))


def is_lead(search: Search, shares: Floats, baselines: Floats | float) -> Mask:
    return (shares >= search.options.least_share - SCREENING_SLACK) & (1 - shares < SCREENED_MISSES * (1 - baselines))
