"""Three values in each dtype of pandas, and in each type of Arrow."""

import datetime as dt
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa

AUTUMN = pd.to_datetime(["2024-10-27 00:30", "2024-10-27 01:30", "2024-10-27 02:30"], utc=True)
"""The first two are both 02:30 in Berlin."""
NANOSECONDS = pd.to_datetime([1_700_000_000_000_000_001 + step for step in range(3)])
LONG_DECIMALS = [Decimal(f"1234567890.12345678901234567{last}") for last in "120"]
DAYS = [dt.date.min, dt.date(2024, 2, 29), dt.date.max]

ARROW = {
    **{str(of): pa.array([0, 7, 127], of) for of in (pa.int8(), pa.uint8(), pa.int32())},
    **{str(of): pa.array([0.1, 2.5, -3.0]).cast(of) for of in (pa.float16(), pa.float32(), pa.float64())},
    **{str(of): pa.array(["1.1", "1.10", "NA"], of) for of in (pa.string(), pa.large_string(), pa.string_view())},
    **{str(of): pa.array(DAYS, of) for of in (pa.date32(), pa.date64())},
    **{str(of): pa.array([0, 1, 86_399], of) for of in (pa.time32("s"), pa.time32("ms"), pa.time64("us"))},
    **{str(of): pa.array([-1, 1, 10**9], of) for of in map(pa.duration, ("s", "us", "ns"))},
    **{str(of): pa.array(LONG_DECIMALS, of) for of in (pa.decimal128(38, 18), pa.decimal256(60, 18))},
    **{str(of): pa.array(map(Decimal, ["1.1", "0", "-2"]), of) for of in (pa.decimal32(9, 8), pa.decimal128(5, 2))},
    **{zone: pa.array(AUTUMN, pa.timestamp("s", zone)) for zone in ("Europe/Berlin", "+05:30")},
    "nanoseconds": pa.array(NANOSECONDS),
    "last times": pa.array([dt.datetime.min, dt.datetime(2024, 1, 1), dt.datetime.max]),
    "uint64": pa.array([0, 2**64 - 2, 2**64 - 1], pa.uint64()),
    "int64": pa.array([-(2**63), 2**53 + 1, 2**63 - 1]),
    "bool": pa.array([True, False, True]),
    "dictionary": pa.DictionaryArray.from_arrays(pa.array([2, 0, 1], pa.int8()), ["low", "mid", "high"], ordered=True),
}
UNLOADED_ARROW = {
    "null": pa.nulls(3),
    "binary": pa.array([b"\xff", b"", b"a"]),
    "uuid": pa.array([bytes([n]) * 16 for n in range(3)], pa.binary(16)),
    "list": pa.array([["a"], [], ["b", None]]),
    "struct": pa.array([{"a": n, "b": str(n)} for n in range(3)]),
    "map": pa.array([{"a": str(n)} for n in range(3)], pa.map_(pa.string(), pa.string())),
    "never": pa.array([0, 1, 2**63 - 1], pa.timestamp("us")),
    "far days": pa.array([0, 1, 2**31 - 1], pa.date32()),
}

OBJECTS = {
    "words": ["NA", "-", "1.10"],
    "huge": [1, 2**70, 2**70 + 1],
    "numpy": [np.int8(1), np.int8(2), np.int8(3)],
    "decimals": LONG_DECIMALS,
    "fractions": [Fraction(n, 3) for n in range(3)],
    "dates": DAYS,
    "dates and times": [dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 8), dt.datetime(2024, 1, 1, 9)],
    "times": [dt.time(8, n) for n in range(3)],
    "offsets": [dt.datetime(2024, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=n))) for n in range(3)],
    "bytes": [b"\xff", b"a", b"b"],
    "tuples": [(1, 2), (1, 3), (2, 2)],
    "lists": [[1], [1, 2], []],
    "dicts": [{"a": n} for n in range(3)],
    "uuids": [uuid.UUID(int=n) for n in range(3)],
}
PANDAS = {
    **{of: pd.Series([0, 7, 127], dtype=of) for of in ("Int8", "UInt64", "Float32", "float16", "longdouble")},
    **{name: pd.Series(values, dtype=object) for name, values in OBJECTS.items()},
    **{
        f"arrow {name}": pd.Series(pd.arrays.ArrowExtensionArray(array))
        for name, array in ARROW.items()
        if name != "string_view"
    },
    "string": pd.Series(["NA", "null", "x"], dtype="string"),
    "boolean": pd.Series([True, False, True], dtype="boolean"),
    "complex": pd.Series([1j, 2j, 3]),
    "sparse": pd.Series(pd.arrays.SparseArray([0.0, 1.5, 2.5])),
    "autumn": pd.Series(AUTUMN.tz_convert("Europe/Berlin")),
    "dateutil": pd.Series(AUTUMN.tz_convert("dateutil/Europe/Berlin")),
    "offset": pd.Series(AUTUMN.tz_convert("+05:30")),
    "seconds": pd.Series(np.array(["0001-01-01", "2024-01-01", "9999-12-31"], "datetime64[s]")),
    "nanoseconds": pd.Series(NANOSECONDS),
    "zoned nanoseconds": pd.Series(NANOSECONDS.tz_localize("Asia/Tokyo")),
    "timedelta": pd.Series(pd.to_timedelta([-1, 1, 10**15])),
    "period": pd.Series(pd.period_range("2024Q1", periods=3, freq="Q")),
    "interval": pd.Series(pd.interval_range(0.0, 1.5, 3)),
    "bands": pd.Series(pd.cut([10, 30, 70], [0, 18, 65, 99])),
    "categories": pd.Series(pd.Categorical([1.5, 0.5, 2.0], [2.0, 1.5, 0.5, 9.0], ordered=True)),
    "zoned categories": pd.Series(pd.Categorical(AUTUMN.tz_convert("Europe/Berlin"))),
}


def taken(array, places):
    """None gives a null."""
    plain = array.cast(pa.string()) if array.type == pa.string_view() else array
    return plain.take(pa.array(places, pa.int64())).cast(array.type)
