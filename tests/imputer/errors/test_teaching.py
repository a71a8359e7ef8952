"""A few corrected cells teach how to rewrite the rest, and which sources to trust."""

import numpy as np
import pytest

from tests.support.wrong_values import TOWNS, by_position, errors_in, shops

FIRST, LAST = ["Ada", "Ben", "Cleo", "Dev", "Eva"], ["Okafor", "Lind", "Marsh", "Novak", "Perez", "Quinn", "Rossi"]
REWRITES = {
    "a unit": (lambda n: f"{8 + n % 9}.0 {['oz', 'OZ.', 'ounce'][n % 3]}", lambda n: f"{8 + n % 9}"),
    "a percentage": (lambda n: f"{1 + n % 60}%", lambda n: f"{(1 + n % 60) / 100:g}"),
    "a code at the end": (lambda n: f"{TOWNS[n % 8]} {'NSEW'[n % 4]}{'XYZ'[n % 3]}", lambda n: TOWNS[n % 8]),
    "the order of words": (lambda n: f"{LAST[n % 7]}, {FIRST[n % 5]}", lambda n: f"{FIRST[n % 5]} {LAST[n % 7]}"),
    "capitals": (lambda n: LAST[n % 7].upper(), lambda n: LAST[n % 7]),
    "a word": (lambda n: f"{n % 50} {LAST[n % 7]} Rd", lambda n: f"{n % 50} {LAST[n % 7]} Road"),
}


@pytest.mark.parametrize("kind", REWRITES)
def test_five_corrections_rewrite_a_whole_column(kind):
    seen, meant = REWRITES[kind]
    table = shops(120) | {"text": [seen(n) for n in range(120)]}
    assert errors_in(t=table).repairs.filter(status="applied").is_empty()
    found = errors_in([("t", "text", n, meant(n)) for n in range(5)], t=table)
    assert by_position(found, "text") == {n: (meant(n), "applied") for n in range(5, 120)}


def test_cells_that_were_checked_and_left_speak_against_a_rewrite():
    table = shops(120) | {"text": [f"{TOWNS[n % 8]} {'NSEW'[n % 4]}X" for n in range(120)]}
    checked = [("t", "text", n, table["text"][n] if n else TOWNS[0]) for n in range(5)]
    assert set(errors_in(checked, t=table).repairs.filter(fault="taught")["old"]) == {table["text"][0]}


def test_one_valid_value_for_another_teaches_no_rewrite():
    table = shops(120)
    bakeries = [n for n, kind in enumerate(table["kind"]) if kind == "bakery"][:2]
    assert errors_in([("t", "kind", n, "florist") for n in bakeries], t=table).repairs.is_empty()


def reports():
    """Two sources are right. Four copy each other, and are wrong about every other thing. One adds a remark."""
    rows, truth = [], {}
    for thing in range(60):
        truth[f"thing {thing}"] = right = f"{thing % 12 + 1}:{thing:02} pm"
        copied = right if thing % 2 else f"{thing % 12 + 1}:{thing:02} am"
        said = {"alba": right, "brio": right, **dict.fromkeys(["cora", "dune", "echo", "fern"], copied)}
        rows += [(source, f"thing {thing}", time) for source, time in (said | {"gale": f"{copied} (est.)"}).items()]
    return dict(zip(("source", "thing", "time"), map(list, zip(*rows, strict=True)), strict=True)), truth


def test_checked_rows_show_which_sources_to_trust_against_a_majority():
    table, truth = reports()
    rights = [truth[thing] for thing in table["thing"]]

    def share_right(found):
        offered = by_position(found, "time", "value")
        return np.mean([offered.get(n, (time,))[0] == rights[n] for n, time in enumerate(table["time"])][70:])

    untaught = errors_in(report=table)
    assert share_right(untaught) == 0.5
    assert by_position(untaught, "time", "value", "fault")[13] == (rights[13], "stray_text")
    assert share_right(errors_in([("report", "time", n, rights[n]) for n in range(2, 70, 7)], report=table)) == 1


def test_the_rows_worth_checking_cover_each_kind_of_open_cell():
    table = shops() | {"size": [str(10 + n % 80) for n in range(400)]}
    table["size"][:12] = [f"{size / 1000} km" for size in range(20, 32)]
    table["grams"][100:104] = [-31_415_926.0 - n for n in range(4)]
    rows = errors_in(shop=table).worth_checking["row"].to_list()
    assert rows[0] <= 12
    assert any(100 < row <= 104 for row in rows)
    assert len(rows) < 8
