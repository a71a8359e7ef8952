import datetime as dt
import json

import pytest

from graphmend.graph_schema.errors import InputError
from tests.support.loading import exported, links, values

ORDERS = """[
  {
    "id": "007",
    "total": 1.50,
    "to": {"town": "Köln", "since": "2024-03-04"},
    "tags": ["a", "b"],
    "lines": [{"n": 1}, {"n": null}, {"n": 3}]
  },
  {
    "id": "008",
    "to": null,
    "lines": []
  }
]
"""


def test_nested_records_become_columns_and_linked_tables(load):
    dataset = load({"orders.json": ORDERS})
    assert values(dataset, "orders") == {
        "id": ["007", "008"],
        "total": [1.5, None],
        "to.town": ["Köln", None],
        "to.since": [dt.date(2024, 3, 4), None],
        "tags": ['["a", "b"]', None],
        "orders_record": [1, 2],
    }
    assert values(dataset, "orders_lines") == {"n": [1, None, 3], "orders_record": [1, 1, 1]}
    assert links(dataset) == {"orders_lines.orders_record>orders"}


def test_filling_changes_no_other_byte(load):
    cells = {("orders", 2, "total"): 2.25, ("orders", 2, "to.town"): "Köln", ("orders_lines", 2, "n"): 2}
    cells |= {("orders", 2, "tags"): '["a", "b"]'}
    assert exported(load({"orders.json": ORDERS}), cells)["orders.json"].decode() == (
        ORDERS.replace('"n": null', '"n": 2')
        .replace('"to": null', '"to": {"town": "Köln"}')
        .replace('"lines": []', '"lines": [],\n    "total": 2.25,\n    "tags": ["a", "b"]')
    )


@pytest.mark.parametrize("donor", ["1.50", "2", "1E-7", "0.12345678901234567891", '"1.10"', "[1.50, 2]"])
def test_a_copied_value_is_spelled_as_its_donor(load, donor):
    text = '[{"a": {"b": %s}}, {"a": {"b": 0.5}}, {"a": %s}]'
    dataset = load({"t.json": text % (donor, "null")})
    filled = exported(dataset, {("t", 3, "a.b"): values(dataset, "t")["a.b"][0]})["t.json"].decode()
    assert filled == text % (donor, f'{{"b": {donor}}}')


def test_a_new_number_has_the_decimals_of_its_column(load):
    dataset = load({"t.json": '[{"a": 1.50}, {"a": null}]'})
    assert exported(dataset, {("t", 2, "a"): 2.0})["t.json"] == b'[{"a": 1.50}, {"a": 2.00}]'


@pytest.mark.parametrize("rows", [[1], [2], [3], [1, 2], [1, 3], [2, 3], [1, 2, 3]])
def test_deleted_records_leave_valid_json(load, rows):
    files = exported(load({"orders.json": ORDERS}), {}, [("orders_lines", row) for row in rows])
    kept = [line for row, line in enumerate(json.loads(ORDERS)[0]["lines"], 1) if row not in rows]
    assert json.loads(files["orders.json"])[0]["lines"] == kept


@pytest.mark.parametrize(
    "text",
    ['{"a":1}\r\n\r\n{"a":2}', '\ufeff[{"a": 1}, {"a": 2}]', '{"count": 2, "page": {"data": [{"a": 1}, {"a": 2}]}}'],
)
def test_lines_lists_and_wrapped_lists_read_alike(load, text):
    dataset = load({"t.json": text})
    assert values(dataset, "t") == {"a": [1, 2]}
    assert exported(dataset, {("t", 1, "a"): 7})["t.json"].decode() == text.replace("1", "7")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": }', "not valid JSON.*line 2"),
        ("[[1, 2], [3, 4]]", "list of objects"),
        ('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}', "list of objects"),
        ("[]", "is empty"),
        ('[{"a": "\\ud800"}]', "half of a character"),
    ],
)
def test_other_json_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load({"t.json": text})


def test_clean_fills_nested_values(cli, tmp_path):
    records = [{"zip": f"0{n % 9}", "to": {"town": f"town {n % 9}"}, "items": [{"n": n}]} for n in range(150)]
    text = "\n".join(map(json.dumps, records))
    (tmp_path / "a.b.jsonl").write_text(text.replace('{"town": "town 4"}', "null", 1))
    cli("clean", tmp_path / "a.b.jsonl", "--out", tmp_path / "out", "--engine", "rules")
    assert (tmp_path / "out/tables/a.b.jsonl").read_text() == text
