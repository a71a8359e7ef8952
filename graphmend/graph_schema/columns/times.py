"""Dates and times of day as microseconds, and back. A time of day is a number such as 517, or a text such as 5:17."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, Domain, Floats

SECOND, MINUTE, HOUR, DAY = 1e6, 60e6, 3_600e6, 86_400e6
MICROSECONDS_IN = {"seconds": SECOND, "minutes": MINUTE, "hours": HOUR, "days": DAY}
CLOCK_TEXT = r"(?i)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?(?: ?([ap])\.?m\.?)?"
CLOCK_DIGITS = r"[0-9]{1,4}"
"""Such as 0517, which its leading zero keeps from being a number."""
CLOCK_FORMATS = (
    *(hour + seconds for hour in ("%H:%M", "%-H:%M") for seconds in ("", ":%S")),
    *(
        hour + seconds + half
        for hour in ("%I:%M", "%-I:%M")
        for seconds in ("", ":%S")
        for half in (" %p", "%p", " %P", "%P")
    ),
    "%H%M",
)
CALENDAR = (-62_135_596_800e6, 253_402_300_799e6)
"""The years 1 to 9999."""


def microseconds(column: Column) -> Floats:
    """Since 1970 for a date, and since midnight for a time of day. NaN for what is neither.

    >>> microseconds(Column.of(pl.Series(["5:17", "0517", "12:05 a.m.", "5:71"]))) / MINUTE
    array([317., 317.,   5.,  nan])
    """
    return column.domain.remember("microseconds", _microseconds)[column.codes]


def written_like(column: Column, wanted: Floats) -> Column:
    """Reverse `microseconds`, in the column's type, precision and spelling. A time of day wraps at midnight."""
    values, own = column.domain.values, microseconds(Column(np.arange(len(column.domain)), column.domain))
    step = next((step for step in (MINUTE, SECOND) if not (np.nan_to_num(own) % step).any()), 1)
    step = DAY if values.dtype == pl.Date else step
    wanted = np.round(wanted / step) * step
    if values.dtype.is_temporal():
        wanted = np.where((wanted >= CALENDAR[0]) & (wanted <= CALENDAR[1]), wanted, np.nan)
        return Column.of(_datetimes(wanted).cast(values.dtype))
    wanted = wanted % DAY
    if values.dtype == pl.String:
        new = _datetimes(wanted).dt.to_string(column.domain.remember("clock format", _clock_format))
    else:
        new = pl.Series(wanted // HOUR * 100 + wanted % HOUR // MINUTE, nan_to_null=True).cast(values.dtype)
    # The column's own spelling of a time comes first, as 2400 for midnight.
    spelled = dict(zip((own % DAY).tolist(), values, strict=True))
    return Column.of(pl.Series([spelled.get(time) for time in wanted.tolist()], dtype=values.dtype).fill_null(new))


def _microseconds(domain: Domain) -> Floats:
    values = domain.values
    if values.dtype.is_temporal():
        return np.append(values.cast(pl.Datetime("us")).to_physical().to_numpy(), np.nan)
    if values.dtype != pl.String:
        return _of_digits(domain.numbers)
    parts = values.str.extract_groups(f"^{CLOCK_TEXT}$").struct.unnest()
    hours, minutes, seconds = (parts[:, place].cast(pl.Float64).to_numpy() for place in range(3))
    half = parts[:, 3].str.to_lowercase().replace_strict({"a": 0.0, "p": 12.0}, default=None).to_numpy()
    of_text = _of_parts(np.where(np.isnan(half), hours, hours % 12 + half), minutes, np.nan_to_num(seconds))
    digits = values.str.extract(f"^{CLOCK_DIGITS}$", 0).cast(pl.Float64).to_numpy()
    return np.append(np.where(np.isnan(digits), of_text, _of_digits(digits)), np.nan)


def _of_digits(numbers: Floats) -> Floats:
    numbers = np.where((numbers >= 0) & (numbers < 10_000) & (numbers == np.floor(numbers)), numbers, np.nan)
    return _of_parts(numbers // 100, numbers % 100, np.zeros(len(numbers)))


def _of_parts(hours: Floats, minutes: Floats, seconds: Floats) -> Floats:
    is_time = (hours <= 24) & (minutes < 60) & (seconds < 60)
    return np.where(is_time, hours * HOUR + minutes * MINUTE + seconds * SECOND, np.nan)


def _datetimes(times: Floats) -> pl.Series:
    return pl.Series(times, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))


def _clock_format(domain: Domain) -> str:
    times = _datetimes(_microseconds(domain)[:-1])
    return max(CLOCK_FORMATS, key=lambda form: (times.dt.to_string(form) == domain.values).sum())
