"""Elements are found again by key, else by content, and no element is taken for another."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmend.graph_schema.model.config import Config
from graphmend.loaders.changes.summary import compare, describe_changes
from graphmend.loaders.changes.tables import are_related, match_tables
from graphmend.loaders.dataset import assemble
from graphmend.loaders.sources import File


def read(**files):
    named = {name.replace("_json", ".json") if "json" in name else f"{name}.csv": text for name, text in files.items()}
    return assemble([File.detect(name, text.encode(), Config()) for name, text in named.items()], Config())


def text(rows, header="size,colour,weight,note"):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


def keyless(count, seed=0):
    rng = random.Random(seed)
    colours = ["red", "green", "blue"]
    return [[rng.random() // 0.1 / 2, rng.choice(colours), round(rng.random(), 6), f"w{n // 2}"] for n in range(count)]


def found(old, new, header="size,colour,weight,note"):
    return match_tables(read(t=text(old, header)), read(t=text(new, header)))["t"].positions.tolist()


@settings(max_examples=12)
@given(st.randoms(use_true_random=True), st.booleans(), st.sampled_from([30, 400]))
def test_rows_with_no_key_are_found_after_edits_deletions_and_additions(rng, shuffles, count):
    old = keyless(count, rng.random())
    new = [(place, list(row)) for place, row in enumerate(old) if rng.random() > 0.1]
    for _, row in rng.sample(new, len(new) // 3):
        column = rng.choice([0, 1])
        row[column] = rng.choice([[9.5, ""], ["pink", ""]][column])
    for number in range(3):
        new.insert(rng.randrange(len(new)), (None, [7.5, "grey", number + 2.5, "added"]))
    if shuffles:
        rng.shuffle(new)
    places = {place: now for now, (place, _) in enumerate(new)}
    assert found(old, [row for _, row in new]) == [places.get(place, -1) for place in range(count)]


def test_identical_rows_are_told_apart_by_their_neighbours():
    twin, others = [1.5, "red", 2.5, "w"], keyless(3)
    old = [twin, others[0], twin, others[1], twin, others[2]]
    assert found(old, old[1:]) == [-1, 0, 1, 2, 3, 4]
    assert found(old, [[1.5, "blue", 2.5, "w"], *old[1:]]) == [0, 1, 2, 3, 4, 5]


def test_a_column_that_is_rewritten_in_every_row_loses_no_row():
    old = keyless(300)
    assert found(old, [[*row[:2], row[2] + 1, row[3]] for row in old]) == list(range(300))


def test_a_key_holds_however_much_else_changes_and_may_itself_be_corrected():
    header, old = "id,size,colour,weight,note", [[10 + 3 * n, *row] for n, row in enumerate(keyless(20))]
    new = [[10, 9.5, "pink", 5.5, "x"], [99, *old[1][1:]], [98, *old[2][1:3], 5.5, "y"], *old[3:]]
    assert found(old, new[::-1], header) == [19, 18, -1, *range(16, -1, -1)]


@pytest.mark.parametrize("order", [[0, 1, *range(3, 20)], list(range(19, -1, -1)), [*range(18), 19]])
def test_a_key_that_only_numbers_the_rows_is_not_followed(order):
    rows = keyless(20)
    old, new = ([[n, *rows[at]] for n, at in enumerate(places)] for places in (range(20), order))
    assert found(old, new, "id,size,colour,weight,note") == [order.index(n) if n in order else -1 for n in range(20)]


def test_other_records_under_the_same_numbers_are_unrelated():
    old, new = (
        read(t=text([[n, *row[:3]] for n, row in enumerate(keyless(50, seed))], "id,size,colour,weight"))
        for seed in (1, 2)
    )
    assert not are_related(old, new, match_tables(old, new))


def test_nested_records_move_with_the_record_that_holds_them():
    orders = [{"code": f"A{n}", "lines": [{"n": 1, "unit": "kg"}, {"n": 2, "unit": "kg"}]} for n in range(4)]
    old, new = (read(orders_json=json.dumps(records)) for records in (orders, orders[:0:-1]))
    matches = match_tables(old, new)
    assert matches["orders_lines"].positions.tolist() == [-1, -1, 4, 5, 2, 3, 0, 1]
    assert [match.edited for match in matches.values()] == [0, 0]


def test_renamed_files_and_columns_are_found_by_their_values():
    rows = keyless(12)
    old = read(may=text(rows), gone="a,b\n1,2\n")
    new = read(june=text([[*row[:3], "x"] for row in rows[1:]], "Size,Colour,Weight,origin"), more="c\nx\n")
    assert describe_changes(compare(old, new, match_tables(old, new))) == [
        "Since the last load, june has changed: it was called may, 1 row deleted, column origin added, column note "
        "removed, column size renamed to Size, column colour renamed to Colour, column weight renamed to Weight.",
        "New tables: more.",
        "Tables that are no longer in the input, and were removed: gone.",
    ]
