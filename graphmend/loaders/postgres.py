"""What PostgreSQL does in its own way: tables that show other tables' rows, and times that Python cannot hold."""

from collections import defaultdict

import sqlalchemy as sa

STORED_ORDER = ("tableoid", "ctid")
"""Without it, a scan may start in the middle of a large table."""
HEIRS = """
WITH RECURSIVE line(ancestor, heir) AS (
    SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
    UNION SELECT ancestor, inhrelid FROM line JOIN pg_catalog.pg_inherits ON inhparent = heir
)
SELECT a.relname, h.oid, CASE WHEN pg_catalog.pg_table_is_visible(h.oid) THEN h.relname END, h.relispartition
FROM line JOIN pg_catalog.pg_class a ON a.oid = ancestor JOIN pg_catalog.pg_class h ON h.oid = heir
WHERE a.relkind IN ('r', 'p') AND pg_catalog.pg_table_is_visible(a.oid)
"""
"""Each table with each of its partitions and heirs, at any depth. Only those of the default schema have a name."""


def own_rows(connection: sa.Connection, tables: list[str]) -> dict[str, sa.ColumnElement[bool]]:
    """The tables to read, each with a test for its rows, so that every row is read once.

    A partition is read as a part of its table. An heir can have more columns, so it is a table of its own.
    """
    heirs: dict[str, dict[int, str | None]] = defaultdict(dict)
    partitions = set()
    for ancestor, oid, name, is_partition in connection.exec_driver_sql(HEIRS):
        heirs[ancestor][oid] = name
        partitions |= {name} if is_partition else set()
    read = set(tables) - partitions

    def test(table: str) -> sa.ColumnElement[bool]:
        apart = {other for oid, name in heirs[table].items() if name in read for other in (oid, *heirs[name])}
        return sa.cast(sa.column("tableoid"), sa.BigInteger).not_in(apart) if apart else sa.true()

    return {table: test(table) for table in tables if table in read}


def keep_odd_times(connection: sa.Connection) -> None:
    """psycopg refuses `infinity`, a year BC and 24:00. Have those come as text, also in an array or a range."""
    import psycopg
    from psycopg.adapt import Buffer, Loader
    from psycopg.types.string import TextLoader

    if not isinstance(driver := connection.connection.driver_connection, psycopg.Connection):
        return

    class OrText(Loader):
        def __init__(self, oid: int, context: psycopg.abc.AdaptContext | None = None) -> None:
            super().__init__(oid, context)
            usual = psycopg.adapters.get_loader(oid, self.format)
            assert usual is not None
            self._load = usual(oid, context).load

        def load(self, data: Buffer) -> object:
            try:
                return self._load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    for name in ("date", "timestamp", "timestamptz", "time", "timetz"):
        driver.adapters.register_loader(name, OrText)
    driver.adapters.register_loader("interval", TextLoader)  # Python has no months, and would make one 30 days
