import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.services.review.typed_values import ValueReader


def read(value_type, text, stored):
    return ValueReader(Field("t", "a"), ValueType(value_type), has_decimal_comma=True).read(text, stored)


@pytest.mark.parametrize(
    ("value_type", "text", "stored", "meant"),
    [
        ("real", "1,23E-05", "0.0000123456", "0.0000123456"),
        ("real", "1,5E-05", "0.0000123456", "0.000015"),
        ("real", "3,141592654", "3.14159265358979", "3.14159265358979"),
        ("integer", "1,23457E+11", "123456789012", "123456789012"),
        ("text", "4,91512E+12", "4915123456789", "4915123456789"),
        ("text", "007", "7", "007"),
        ("boolean", "TRUE", "false", "true"),
        ("date", "4/1/2024", "2024-04-01", "2024-04-01"),
        ("date", "3/31/2024", "2024-04-01", "2024-03-31"),
        ("datetime", "31.03.2024 18:30", "2024-03-31 18:30:00", "2024-03-31 18:30:00"),
    ],
)
def test_a_respelled_value_is_told_from_an_edited_one(value_type, text, stored, meant):
    assert read(value_type, text, stored) == meant


@pytest.mark.parametrize(
    ("value_type", "text", "stored", "error"),
    [
        ("date", "4/2/2024", "2024-04-01", "could be 2024-02-04 or 2024-04-02"),
        ("date", "24-03-25", "2024-04-01", "cannot hold"),
        ("date", "3/31/24", "2024-04-01", "cannot hold"),
        ("integer", "9,99999E+11", "123456789012", "has shortened"),
        ("real", "nan", "1.0", "cannot hold"),
    ],
)
def test_what_cannot_be_told_is_refused(value_type, text, stored, error):
    with pytest.raises(InputError, match=error):
        read(value_type, text, stored)
