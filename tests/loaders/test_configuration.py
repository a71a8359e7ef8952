import re
from pathlib import Path

import pytest

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import ColumnConfig, Config, LinkConfig, TableConfig, read_config
from tests.support.loading import links, values

PAGE = (Path(__file__).parents[2] / "docs/configuration.md").read_text("utf-8")


def test_the_page_lists_every_setting():
    settings = [name for part in (Config, TableConfig, LinkConfig, ColumnConfig) for name in part.__struct_fields__]
    assert sorted(re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE)) == sorted(settings)


def test_the_example_of_the_page_works(load, tmp_path):
    (tmp_path / "example.toml").write_text(re.search("```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    files = {
        "orders.csv": "order_id,buyer,shop,till,postcode,weight,shipped\n1,7,a,1,123,-999,20240304\n2,7,a,2,123,,\n",
        "customers.csv": "customer_id,born\n7,03/04/1990\n",
        "tills.csv": "shop,number\na,1\na,2\n",
    }
    dataset = load(files, read_config(tmp_path / "example.toml"))
    assert links(dataset) == {"orders.buyer>customers", "orders.shop,till>tills"}
    orders = values(dataset, "orders")
    assert (orders["postcode"], orders["weight"], orders["shipped"][0].month) == (["123"] * 2, [None] * 2, 3)
    assert values(dataset, "customers")["born"][0].month == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tables.t]\nkeys = []", "unknown field `keys`"),
        ("[tables.u]\nkey = []", "names the table 'u'"),
        ("[tables.t.columns]\nc = {kind = 'flag'}", "names the column 'c'"),
        ("[tables.t]\nlinks = [{columns = ['a'], to = 'u'}]", "links t to 'u'"),
        ("[tables.t]\ntitle_rows = 9", "leaves no rows"),
        ("[tables.t]\ndelimiter = '\"'", "delimiter"),
        ("[tables.t.columns]\na = {date_format = '%H%z'}", "no zone"),
        ("[tables.t.columns]\nb = {type = 'date'}", "holds 'x'"),
        ("encoding = 'klingon'", "--encoding"),
        ("key = ", "Cannot use"),
    ],
)
def test_a_wrong_setting_is_named(load, tmp_path, text, message):
    (tmp_path / "wrong.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load({"t.csv": "a,b\n1,x\n"}, read_config(tmp_path / "wrong.toml"))
