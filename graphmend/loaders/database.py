"""Reading a SQL database. Its URL goes no further than this module, since it may hold a password."""

import re
import sqlite3
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import LinkConfig
from graphmend.graph_schema.model.schema import ValueType
from graphmend.graph_schema.passwords import without_password
from graphmend.loaders import postgres
from graphmend.loaders.formats.dump import Dump
from graphmend.loaders.locations import Location, local_paths
from graphmend.loaders.names import file_stem
from graphmend.loaders.sources import File
from graphmend.loaders.values import as_cells, types_of

CONNECT_SECONDS = 10


def read_database(location: Location) -> list[File]:
    """Each table as a CSV file, all as of one moment."""
    paths = local_paths([location])
    return _read_sqlite(paths[0]) if paths else _read_server(str(location))


def _read_sqlite(path: Path) -> list[File]:
    uri = f"{path.resolve().as_uri()}?mode=ro"
    try:
        return _read(sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(uri, uri=True)), str(path))
    except sa.exc.DBAPIError as error:
        raise InputError(f"{path} cannot be read as a SQLite database ({error.orig}). Check the file.") from error


def _read_server(location: str) -> list[File]:
    """No error has a cause attached, since a traceback would print that, and drivers quote what they were given."""
    url = _parse(location)
    shown = sa.URL.create(url.drivername, host=url.host, port=url.port, database=url.database).render_as_string()
    try:
        if url.get_backend_name() != "postgresql":
            return _read(sa.create_engine(url), shown)
        url = url.update_query_dict({"connect_timeout": str(CONNECT_SECONDS), **url.query})
        options = {"postgresql_readonly": True, "isolation_level": "REPEATABLE READ"}
        return _read(sa.create_engine(url, execution_options=options), shown)
    except sa.exc.NoSuchModuleError:
        problem = f"{url.drivername} is no kind of database that SQLAlchemy knows. Give a file, or a SQL URL."
    except ImportError as error:
        problem = f"{shown} needs the Python package {error.name}. Install it."
    except sa.exc.SQLAlchemyError as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        secrets = [url.password, *(value for values in url.normalized_query.values() for value in values if value)]
        for secret in secrets:
            cause = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", cause) if secret else cause
        cure = "Check the address, the login and its rights."
        if isinstance(error, sa.exc.DataError):
            cure = "Correct that value in the database, or export its table as a CSV file."
        problem = f"Cannot read {shown} ({cause}). {cure}"
    raise InputError(problem)


def _parse(location: str) -> sa.URL:
    try:
        url = sa.make_url(re.sub("^postgres:", "postgresql:", location))
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or not _shows_no_password(url, location):
        raise InputError(
            "The database URL cannot be read. Write KIND://USER:PASSWORD@HOST/DATABASE, with @ as %40. "
            "The forms of JDBC, ODBC and libpq are not read."
        )
    return url


def _shows_no_password(url: sa.URL, location: str) -> bool:
    """Messages name the host and the database. With a bare @ in it, the rest of a password would pass for those."""
    has_bare_at = url.password is not None and location.split(":", 2)[2].count("@") > 1
    place = f"kind://{url.host}/{url.database}"
    return not has_bare_at and "@" not in place and without_password(place) == place


def _read(engine: sa.Engine, shown: str) -> list[File]:
    try:
        with engine.connect() as connection:
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN")  # its driver would read each table at another moment
            inspector = sa.inspect(connection)
            wanted: dict[str, sa.ColumnElement[bool]] = dict.fromkeys(inspector.get_table_names(), sa.true())
            if connection.dialect.name == "postgresql":
                wanted = postgres.own_rows(connection, list(wanted))
                postgres.keep_odd_times(connection)
            headers = {table: [column["name"] for column in inspector.get_columns(table)] for table in wanted}
            if not headers:
                raise InputError(f"{shown} has no tables in its default schema. Check the name of the database.")
            links = {table: _links(inspector, table, headers) for table in headers}
            files: list[File] = []
            for table in sorted(headers):
                stem = file_stem(table, [file.name for file in files])
                declared = links[table] if any(links.values()) else None
                files.append(File.made(f"{stem}.csv", *_dump(connection, inspector, table, wanted[table], declared)))
            return files
    finally:
        engine.dispose()


def _links(inspector: sa.Inspector, table: str, headers: dict[str, list[str]]) -> tuple[LinkConfig, ...]:
    """SQLite accepts a foreign key to what does not exist, and names in any case."""

    def spelled(name: str, among: list[str]) -> str:
        return name if name in among else next((other for other in among if other.lower() == name.lower()), "")

    links = []
    for foreign in inspector.get_foreign_keys(table):
        if not foreign["referred_schema"] and (target := spelled(foreign["referred_table"], list(headers))):
            columns = tuple(spelled(name, headers[table]) for name in foreign["constrained_columns"])
            referred = foreign["referred_columns"] or inspector.get_pk_constraint(target)["constrained_columns"]
            key = tuple(spelled(name, headers[target]) for name in referred)
            if len(key) == len(columns) and all(key + columns):
                links.append(LinkConfig(columns, target, key))
    return tuple(sorted(set(links), key=lambda link: (headers[table].index(link.columns[0]), link.to, link.columns)))


def _dump(
    connection: sa.Connection,
    inspector: sa.Inspector,
    table: str,
    wanted: sa.ColumnElement[bool],
    links: tuple[LinkConfig, ...] | None,
) -> tuple[bytes, Dump]:
    declared = inspector.get_columns(table)
    headers = [column["name"] for column in declared]
    key = tuple(inspector.get_pk_constraint(table)["constrained_columns"])
    # Columns without types give values as they are stored, and in SQLite those need not be of the declared type.
    untyped: list[sa.ColumnClause[Any]] = [sa.column(header) for header in headers]
    select = sa.select(*untyped).select_from(sa.table(table)).where(wanted)
    # Sorted by its values, a table without a key would give each hidden cell away through its neighbours.
    order = key or (postgres.STORED_ORDER if connection.dialect.name == "postgresql" else ())
    rows = connection.execute(select.order_by(*map(sa.column, order))).all()
    columns = list(zip(*rows, strict=True)) or [()] * len(headers)
    types = types_of(columns)
    frame = pl.DataFrame([as_cells(values).alias(header) for header, values in zip(headers, columns, strict=True)])
    if connection.dialect.name != "sqlite":  # which has no dates
        types |= {i: ValueType.TEXT for i, column in enumerate(declared) if isinstance(column["type"], sa.String)}
        types |= {i: ValueType.TEXT for i in types if str in map(type, columns[i])}  # as `infinity` among dates
    return frame.write_csv().encode(), Dump(table, headers, types, key or None, links)
