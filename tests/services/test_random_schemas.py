"""The whole of `clean` on made-up schemas. Whatever they hold, it ends well and changes only what it lists."""

import datetime as dt
import os
import random

import pytest

from tests.support import data

SEEDS = range(int(os.environ.get("GRAPHMEND_TEST_SCHEMAS", 12)))
COLUMNS = {
    "empty": lambda rng, row: "",
    "constant": lambda rng, row: "same",
    "flag": lambda rng, row: rng.choice(["true", "false"]),
    "category": lambda rng, row: rng.choice(["red", "green", "blue", "unknown"]),
    "follows": lambda rng, row: f"group {row % 7}",
    "name": lambda rng, row: f"{rng.choice(['Ann', 'Bo', 'Ødegård'])} {rng.randrange(10**6)}",
    "count": lambda rng, row: rng.choice([0, 0, 1, 2, 40, -999]),
    "counter": lambda rng, row: 3 * row,
    "real": lambda rng, row: round(rng.gauss(row, 5), 2),
    "wild": lambda rng, row: rng.choice([1e300, -1e300, 1e-300, 0.5, rng.random()]),
    "day": lambda rng, row: dt.date(2024, 1, 1) + dt.timedelta(row // 2),
    "time": lambda rng, row: dt.datetime(2024, 1, 1) + dt.timedelta(hours=rng.randrange(500)),
}


def blank_cells(rng, rows, name):
    size = len(rows)
    shapes = [
        [],
        rng.sample(range(size), 1),
        rng.sample(range(size), size // 15),
        rng.sample(range(size), size // 15),
        rng.sample(range(size), size // 2),
        range(1, size),
        range(size - size // 5, size),
        range(3, size, 20),  # the same rows in every column that draws this
    ]
    for row in rng.choice(shapes):
        rows[row][name] = ""


def random_tables(rng):
    """The tables, and a graphmend.toml that declares their keys and links."""
    tables, keys, settings = {}, {}, []
    for name in (f"t{number}" for number in range(rng.randint(1, 3))):
        size = rng.choice([1, 2, 3, 9, 40, 40, 130, 260])
        key = keys[name] = rng.choice([[], [f"{name}_id"], [f"{name}_id"], [f"{name}_year", f"{name}_code"]])
        values = [[row + 1] if len(key) == 1 else [2000 + row % 5, f"C{row // 5}"][: len(key)] for row in range(size)]
        rows = tables[name] = [dict(zip(key, own, strict=True)) for own in values]
        links = []
        for parent in (parent for parent in tables if keys[parent] and rng.random() < 0.6):  # itself too
            columns = [f"to_{part}" for part in keys[parent]]
            named = [rng.choice(tables[parent]) for _ in rows]
            for row, other in zip(rows, named, strict=True):
                row.update({column: other[part] for column, part in zip(columns, keys[parent], strict=True)})
            links.append(f'{{ columns = {columns}, to = "{parent}" }}')
        for place, kind in enumerate(rng.choices(list(COLUMNS), k=rng.randint(2, 5))):
            is_doubled = rng.random() < 0.2
            for number, row in enumerate(rows):
                value = COLUMNS[kind](rng, number)
                row.update({f"{kind}{place}": value} | ({f"twin{place}": value} if is_doubled else {}))
        for column in [column for column in rows[0] if column not in key]:
            blank_cells(rng, rows, column)
        for row in rows:
            row["tag"] = name  # or a row of nothing but blanks would be an empty line
        settings.append(f"[tables.{name}]\nheader = true\nkey = {key}\nlinks = [{', '.join(links)}]\n")
    return tables, "".join(settings)


@pytest.mark.parametrize("seed", SEEDS)
def test_clean_changes_only_the_missing_blanks_that_it_lists(cli, tmp_path, seed):
    rng = random.Random(seed)
    tables, settings = random_tables(rng)
    source, out = data.write_tables(tmp_path / "in", tables), tmp_path / "out"
    if rng.random() < 0.7:
        (source / "graphmend.toml").write_text(settings)
    options = rng.choice([[], [], ["--min-confidence", 0], ["--effort", "fast"]])
    cli("clean", source, "--out", out, *options)
    applied = {cell: line for cell, line in data.imputations(out).items() if line["status"] == "applied"}
    assert {line["blank"] for line in applied.values()} <= {"missing"}
    for name in tables:
        expected = data.read_rows(source / f"{name}.csv")
        for (table, row, column), line in applied.items():
            if table == name:
                assert expected[row - 1][column] == ""
                expected[row - 1][column] = line["value"]
        assert data.read_rows(out / f"tables/{name}.csv") == expected
