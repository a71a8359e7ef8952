"""A pandas frame with a column of each awkward kind."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd


def mixed_frame():
    """Every column follows from `group`."""
    group = np.arange(120) % 4
    columns = {
        "group": [f"g{n}" for n in group],
        "word": pd.Series([f"w{n}" for n in group], dtype=object),
        "small": pd.array(group * 3, "Int8"),
        "single": (group / 10).astype("float32"),
        7: pd.Categorical(np.array([30, 10, 20, 40])[group], ordered=True),
        "flag": pd.array(group > 1, "boolean"),
        "when": pd.to_datetime(group, unit="D", utc=True).tz_convert("Asia/Tokyo"),
        "day": [dt.date(2024, 1, 1 + n) for n in group],
        "lasts": pd.to_timedelta(group, unit="h"),
        "anything": [[1, "one", Decimal("1.5"), (1, 2)][n] for n in group],
    }
    return pd.DataFrame(columns).set_axis([f"r{n // 2}" for n in range(120)])


def punched(frame):
    holed = frame.copy()
    for place in range(frame.shape[1]):
        holed.iloc[10 + 7 * place, place] = None
    return holed
