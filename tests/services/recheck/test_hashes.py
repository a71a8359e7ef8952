import datetime as dt

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.services.recheck.hashes import hash_cells
from tests.support import graphs


def hashes(values):
    snapshot = graphs.frozen(t={"a": pl.Series(values)}).snapshot
    return hash_cells(snapshot, Field("t", "a"), np.arange(len(values))).tolist()


def test_hashes_never_change_since_stores_hold_them():
    found = [hashes([value])[0] for value in ("Düren", 3, 0.1, True, dt.date(2024, 3, 31))]
    assert found == [
        17602788361077519403,
        311401337140947774,
        1103153094105275073,
        15182763093536115033,
        14212427353028603163,
    ]


def test_a_column_whose_type_widens_keeps_its_hashes():
    assert hashes([3, None, -4]) == hashes([3.0, None, -4.0, 0.5])[:3]
    assert hashes([dt.date(2024, 3, 31)]) == hashes([dt.datetime(2024, 3, 31)])
    assert len({*hashes([2**60, 2**60 + 1, 0, None])}) == 4
