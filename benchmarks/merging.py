"""Merge planted duplicates of Chinook's customers and artists, and check that nothing is lost.

python -m benchmarks.merging Chinook_Sqlite.sqlite [--store bolt://...]
"""

import argparse
import csv
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

Tables = dict[str, list[dict[str, str]]]
PLANTED = {"Customer": (15, "Invoice", "LastName"), "Artist": (30, "Album", "Name")}
"""How many rows get a copy, the table whose rows are shared out between the two, and the column that is respelled."""


def read_database(path: Path) -> tuple[Tables, list[tuple[str, str, str, str]]]:
    """With each foreign key: its table and column, and those that it names."""
    tables, links = {}, []
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            found = database.execute(f'SELECT * FROM "{name}"')
            names = [column[0] for column in found.description]
            tables[name] = [{n: "" if v is None else str(v) for n, v in zip(names, row, strict=True)} for row in found]
            links += [(name, k[3], k[2], k[4]) for k in database.execute(f'PRAGMA foreign_key_list("{name}")')]
    return tables, links


def plant(tables: Tables, rng: random.Random) -> dict[tuple[str, str], str]:
    """Give the original of each copy."""
    originals = {}
    for name, (count, children, column) in PLANTED.items():
        key = f"{name}Id"
        parents = {child[key] for child in tables[children]}
        for row in rng.sample([row for row in tables[name] if row[key] in parents], count):
            text = row[column]
            respelled = rng.choice([text, text.upper(), text.replace(" ", "  "), text[:-1]])
            copy = row | {key: str(len(tables[name]) + 1), column: respelled}
            tables[name].append(copy)
            originals[name, copy[key]] = row[key]
            for child in [child for child in tables[children] if child[key] == row[key]][::2]:
                child[key] = copy[key]
    return originals


def read_folder(folder: Path) -> Tables:
    return {path.stem: list(csv.DictReader(path.read_text("utf-8").splitlines())) for path in folder.glob("*.csv")}


def graphmend(*arguments: object) -> None:
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "graphmend", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    print(f"{arguments[0]}: {time.monotonic() - started:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path)
    parser.add_argument("--store", help="An empty Neo4j, in place of the embedded store.")
    options = parser.parse_args()
    tables, links = read_database(options.database)
    originals = plant(tables, random.Random(0))
    with tempfile.TemporaryDirectory() as scratch:
        given, out, back = (Path(scratch, name) for name in ("given", "out", "back"))
        given.mkdir()
        for name, rows in tables.items():
            with (given / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
        store = ("--store", options.store or out / "graph")
        graphmend("clean", given, "--out", out, *store, "--only", "duplicates", "--fix", "duplicates")
        merged = read_folder(out / "tables")
        graphmend("undo", *store)
        graphmend("export", *store, "--out", back)
        differing = [
            path.name for path in given.iterdir() if path.read_bytes() != (back / "tables" / path.name).read_bytes()
        ]

    for name in PLANTED:
        left = {row[f"{name}Id"] for row in merged[name]}
        pairs = [(copy, own) for (table, copy), own in originals.items() if table == name]
        print(f"{name}: {sum(len(left & {*pair}) == 1 for pair in pairs)} of {len(pairs)} planted pairs are one row")
    print("Rows fewer:", {name: lost for name in tables if (lost := len(tables[name]) - len(merged[name]))})
    dangling = sum(
        len({row[column] for row in merged[name]} - {row[key] for row in merged[target]} - {""})
        for name, column, target, key in links
    )
    lost = len(tables["Invoice"]) - len(merged["Invoice"])
    print(f"{dangling} foreign keys dangle, {lost} invoices are lost, and {len(differing)} files differ after undo")
    sys.exit(bool(dangling or lost or differing))


if __name__ == "__main__":
    main()
