import datetime as dt
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog, read_sources
from graphmend.loaders.dataset import read_dataset
from tests.support.loading import exported, links, values
from tests.support.postgres_server import postgres

TABLES = """
CREATE TABLE "Shelf/Row" (room int, place int, code varchar(9), PRIMARY KEY (room, place));
CREATE TABLE book (n bigint PRIMARY KEY, a int, b int, follows bigint REFERENCES book, price numeric(6, 2), sold date,
                   note text, FOREIGN KEY (a, b) REFERENCES "Shelf/Row" (room, place));
INSERT INTO "Shelf/Row" VALUES (1, 2, '007'), (1, 1, '120');
INSERT INTO book VALUES (9007199254740993, 1, 2, NULL, 1.25, '2024-03-04', 'say "hi",\nthen go');
INSERT INTO book VALUES (2, 1, 1, 9007199254740993, NULL, NULL, '');
"""


@pytest.fixture(scope="module")
def postgres_url():
    with postgres() as url:
        with psycopg.connect(url) as connection:
            connection.execute(TABLES)
        yield url


@pytest.fixture
def sqlite_file(tmp_path):
    with closing(sqlite3.connect(tmp_path / "my books #1.db")) as connection:
        connection.executescript(TABLES)
    return tmp_path / "my books #1.db"


@pytest.fixture(params=["sqlite file", "sqlite url", "postgresql"])
def database(request, sqlite_file):
    if request.param == "postgresql":
        return request.getfixturevalue("postgres_url")
    return f"sqlite:///{sqlite_file}" if request.param == "sqlite url" else str(sqlite_file)


def test_declared_keys_and_types_are_used_and_tables_come_back_as_files(database, sqlite_file):
    before = sqlite_file.read_bytes()
    dataset = read_dataset([database], Config())
    assert links(dataset) == {"book.a,b>Shelf/Row", "book.follows>book"}
    assert [table.key for table in dataset.graph.schema.tables.values()] == [("room", "place"), ("n",)]
    assert values(dataset, "Shelf/Row")["code"] == ["120", "007"]
    assert values(dataset, "book")["n"] == [2, 9007199254740993]
    files = exported(dataset, {("book", 1, "price"): 2.5, ("book", 1, "sold"): dt.date(2024, 1, 2)})
    assert list(files) == ["Shelf_Row.csv", "book.csv"]
    assert files["book.csv"].decode() == (
        'n,a,b,follows,price,sold,note\n2,1,1,9007199254740993,2.50,2024-01-02,""\n'
        '9007199254740993,1,2,,1.25,2024-03-04,"say ""hi"",\nthen go"\n'
    )
    assert sqlite_file.read_bytes() == before


@pytest.fixture
def read_schema(postgres_url, request):
    """Run statements in a new schema, and read that."""

    def read(statements):
        name = request.node.name[:40]
        with psycopg.connect(postgres_url) as connection:
            connection.execute(f"CREATE SCHEMA {name}; SET search_path = {name}; {statements}")
        return read_dataset([f"{postgres_url}?options=-csearch_path%3D{name}"], Config())

    return read


def test_a_partitioned_table_is_read_once(read_schema):
    dataset = read_schema("""
        CREATE TABLE sale (n int PRIMARY KEY, size int) PARTITION BY RANGE (n);
        CREATE TABLE early PARTITION OF sale FOR VALUES FROM (1) TO (3);
        CREATE TABLE late PARTITION OF sale DEFAULT PARTITION BY HASH (n);
        CREATE TABLE late_all PARTITION OF late FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE refund (sold int REFERENCES sale);
        INSERT INTO sale SELECT n, n * n FROM generate_series(1, 4) n; INSERT INTO refund VALUES (4);
    """)
    assert list(dataset.graph.frames) == ["refund", "sale"]
    assert values(dataset, "sale")["n"] == [1, 2, 3, 4]
    assert links(dataset) == {"refund.sold>sale"}


def test_an_inherited_row_is_in_the_nearest_table_that_is_read(read_schema):
    dataset = read_schema("""
        CREATE SCHEMA chunks;
        CREATE TABLE town (n int);
        CREATE TABLE capital (state text) INHERITS (town);
        CREATE TABLE chunks.old_town () INHERITS (town);
        CREATE TABLE chunks.old_capital () INHERITS (capital);
        INSERT INTO town VALUES (1); INSERT INTO chunks.old_town VALUES (2);
        INSERT INTO capital VALUES (3, 'a'); INSERT INTO chunks.old_capital VALUES (4, 'b');
    """)
    assert {label: values(dataset, label)["n"] for label in dataset.graph.frames} == {"capital": [3, 4], "town": [1, 2]}


def test_rows_without_a_key_keep_their_order(read_schema):
    dataset = read_schema("CREATE TABLE t (a text, b int); INSERT INTO t VALUES ('y', 2), (NULL, 3), ('x', 1);")
    assert values(dataset, "t")["a"] == ["y", None, "x"]


def test_times_that_python_lacks_are_kept_and_are_no_holes(read_schema):
    dataset = read_schema("""
        CREATE TABLE t (n int PRIMARY KEY, a timestamp, b timestamptz, c date, d date, e time, f interval, g daterange);
        INSERT INTO t VALUES
            (1, 'infinity', '-infinity', '0044-03-15 BC', '10000-01-01', '24:00', '1 mon', '[2024-01-01,infinity)'),
            (2, '2024-01-02 03:04', '2024-01-02 03:04+01', '2024-01-02', '2024-01-02', '12:00', '1 day', 'empty');
    """)
    assert exported(dataset, {})["t.csv"].decode().splitlines()[1:] == [
        '1,infinity,-infinity,0044-03-15 BC,10000-01-01,24:00:00,1 mon,"[2024-01-01, infinity)"',
        "2,2024-01-02 03:04:00,2024-01-02 02:04:00,2024-01-02,2024-01-02,12:00:00,1 day,empty",
    ]
    assert not any(column.has_nulls() for column in dataset.graph.frames["t"])


def test_links_are_inferred_where_a_database_declares_none(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript(
            "CREATE TABLE town (town_id, founded DATE); CREATE TABLE home (town_id);"
            "INSERT INTO town VALUES (1, 'long ago'), (2, x'00ff'); INSERT INTO home VALUES (1), (1), (2);"
        )
    dataset = read_dataset([tmp_path], Config())
    assert links(dataset) == {"home.town_id>town"}
    assert values(dataset, "town")["founded"] == ["long ago", "00ff"]


def test_the_password_is_neither_stored_nor_printed(cli, postgres_url, tmp_path):
    password = sa.make_url(postgres_url).password
    result = cli("clean", postgres_url, "--out", tmp_path / "out")
    assert (tmp_path / "out/tables/book.csv").exists()
    with open_store(str(tmp_path / "out/graph")) as store:
        assert password not in repr((result, read_catalog(store), read_sources(store)))
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and password.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://owner:hunter2@{server}", "authentication failed"),
        ("postgres://owner@{server}?password=hunter2", "authentication failed"),
        ("postgresql://owner:a@hunter2@{server}", "%40"),
        ("postgresql://owner:a@hunter2?b@{server}", "%40"),
        ("postgresql://owner:a/hunter2#b@{server}", "authentication failed"),
        ("postgresql://{server};password=hunter2", "cannot be read"),
        ("jdbc:postgresql://{server}?user=owner&password=hunter2", "JDBC"),
        ("jdbc:oracle:thin:owner/hunter2@{server}", "JDBC"),
        ("host={server} password=hunter2", "libpq"),
        ("Server={server};Pwd=hunter2", "ODBC"),
        ("owner:hunter2@{server}", "cannot be read"),
        ("nosuchkind://owner:hunter2@{server}", "no kind of database"),
        ("postgresql+pg8000://owner:hunter2@{server}", "needs the Python package pg8000"),
        (Path("postgresql://owner:hunter2@{server}"), "cannot be read"),
    ],
)
def test_errors_hide_the_password(postgres_url, url, message):
    with pytest.raises(InputError, match=message) as raised:
        read_dataset([type(url)(str(url).format(server=postgres_url.partition("@")[2]))], Config())
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_a_missing_or_wrong_sqlite_file_is_refused_and_not_made(tmp_path, load):
    with pytest.raises(InputError, match="cannot be read as a SQLite database"):
        read_dataset([f"sqlite:///{tmp_path}/absent.db"], Config())
    assert not (tmp_path / "absent.db").exists()
    with pytest.raises(InputError, match="cannot be read as a SQLite database"):
        load({"a.db": "a,b\n1,2\n" * 100})
