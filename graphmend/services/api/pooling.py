"""`graphmend.pool`."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import t as student

from graphmend.graph_schema.errors import InputError


def pool(estimates: Any, standard_errors: Any, *, df: float | None = None, level: float = 0.95) -> Any:
    """Combine the results of one analysis on each draw, by Rubin's rules.

    It gives `estimate`, `standard_error`, `low`, `high`, `df`, `p_value` and `missing_share`, which is the share of the
    variance that is due to the holes: as a Series for one quantity, and as a DataFrame with a row for each of several.
    The degrees of freedom are those of Barnard and Rubin, "Small-Sample Degrees of Freedom with Multiple Imputation",
    Biometrika 86, 1999.

    Raises:
        GraphmendError: The arguments cannot be used.

    Args:
        estimates: For each draw: a number, or a list, dict or Series of them, such as a regression's coefficients.
        standard_errors: Theirs, in the same form.
        df: The degrees of freedom that the analysis would have with no holes. Give them for a small table.
        level: How often the interval from `low` to `high` is to hold the truth.
    """
    values, errors = _by_draw(estimates, "estimates"), _by_draw(standard_errors, "standard_errors")
    if len(values) != len(errors) or set(values.columns) != set(errors.columns):
        raise InputError("Each estimate needs a standard error, with the same name or place. Give both for each draw.")
    if (errors < 0).any(axis=None):
        raise InputError("A standard error is negative. Give the estimates first, and then their standard errors.")
    if not (isinstance(level, Real) and 0 < level < 1) or not (df is None or (isinstance(df, Real) and df > 0)):
        raise InputError("level must lie between 0 and 1, as 0.95 does, and df above 0.")
    count, estimate = len(values), values.mean()
    between = (1 + 1 / count) * values.var()
    total = (errors[values.columns] ** 2).mean() + between
    share = (between / total).fillna(0)
    with_no_holes = np.inf if df is None or np.isinf(df) else df * (df + 1) / (df + 3)
    freedom = 1 / (share**2 / (count - 1) + (1 / ((1 - share) * with_no_holes)).fillna(0))
    error = total**0.5
    margin = student.ppf((1 + level) / 2, freedom) * error
    pooled = pd.DataFrame(
        {
            "estimate": estimate,
            "standard_error": error,
            "low": estimate - margin,
            "high": estimate + margin,
            "df": freedom,
            "p_value": 2 * student.sf((estimate / error).abs(), freedom),
            "missing_share": share,
        }
    )
    return pooled.iloc[0].rename(None) if values.attrs["is_single"] else pooled


def _by_draw(given: Any, name: str) -> pd.DataFrame:
    given = given.to_pandas() if isinstance(given, pl.DataFrame) else given  # which would be listed by column
    try:
        items = given if isinstance(given, pd.DataFrame) else list(given)
        table = pd.DataFrame(items).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold a number, or several, for each draw ({error}).") from error
    if len(table) < 2 or table.empty:
        raise InputError(f"{name} must hold the results of 2 draws or more.")
    if not np.isfinite(table).all(axis=None):
        raise InputError(f"{name} lacks a number for some draw, or has an infinite one. Check that each analysis ran.")
    table.attrs["is_single"] = isinstance(items, list) and np.isscalar(items[0])
    return table
