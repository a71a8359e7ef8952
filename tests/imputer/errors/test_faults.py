"""Each kind of wrong value is found, and repaired where the right one can be known."""

import datetime as dt

import numpy as np
import pytest

from tests.support.graphs import rule
from tests.support.wrong_values import by_position, errors_in, shops, spoiled


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda town: town[:3] + town[4:], "typo"),
        (str.upper, "case"),
        (lambda town: f"{town[:3]} {town[3:]}", "spacing"),
        (lambda town: town + "*", "stray_text"),
        (lambda town: "unknown", "placeholder"),
    ],
)
def test_a_slip_is_repaired_from_the_rows_that_share_a_key(spoil, fault):
    right = shops()
    found = errors_in(shop=spoiled(right, "town", dict.fromkeys([5, 90, 200], spoil)))
    assert by_position(found, "town", "value", "status", "fault") == {
        position: (right["town"][position], "applied", fault) for position in (5, 90, 200)
    }
    assert len(found.repairs) == 3
    assert "with the same postcode" in found.repairs["reason"][0]
    assert found.repairs["rule"].null_count() == 0
    assert right["postcode"][found.repairs["donors"][0][0]["row"] - 1] == right["postcode"][5]


def test_a_typo_needs_no_key_where_the_column_has_few_values():
    right = shops()
    found = errors_in(
        shop=spoiled(right, "kind", {10 * at: lambda kind, at=at: kind[:at] + "q" + kind[at + 1 :] for at in range(6)})
    )
    assert by_position(found, "kind") == {
        position: (right["kind"][position], "applied") for position in range(0, 60, 10)
    }


def test_a_typo_beside_a_number_keeps_the_number_and_a_lost_digit_gets_no_value():
    counts = [f"{n} patients" for n in range(100, 250)] * 2
    changes = {1: "101 paxients", 2: "102 patienxs", 3: "103 xatients", 4: "104 patixnts", 5: "1x5 patients"}
    found = errors_in(ward=spoiled({"size": counts, "floor": [1, 2, 3] * 100}, "size", changes))
    assert by_position(found, "size", "value") == {n: (counts[n],) for n in range(1, 5)} | {5: (None,)}


@pytest.mark.parametrize(
    ("garbled", "meant"),
    [("CafÃ© Noir", "Café Noir"), ("Fish &amp; Chips", "Fish & Chips"), ("O''Neil", "O'Neil"), (r"Caf\u00e9", "Café")],
)
def test_garbled_text_is_repaired_without_a_witness(garbled, meant):
    table = shops() | {"name": [f"Shop {chr(65 + n % 26)}{n % 300}" for n in range(400)]}
    assert by_position(errors_in(shop=spoiled(table, "name", {7: garbled})), "name") == {7: (meant, "applied")}


def test_an_abbreviation_gives_way_to_the_usual_spelling():
    streets = ["High Street", "Mill Lane", "Park Avenue"] * 40
    found = errors_in(house=spoiled({"street": streets, "floor": [1, 2] * 60}, "street", {0: "High St."}))
    assert by_position(found, "street", "value", "fault") == {0: ("High Street", "variant")}


@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [
        (lambda n: f"2024-{1 + n % 12:02}-{1 + n % 28:02}", "25/03/2024", ("2024-03-25", "applied")),
        (lambda n: f"2024-{1 + n % 12:02}-{1 + n % 28:02}", "04/03/2024", ("2024-03-04", "suggested")),
        (lambda n: f"2024-{1 + n % 12:02}-{1 + n % 28:02}", "2024-02-31", (None, "skipped")),
        (lambda n: dt.date(2024, 1, 1) + dt.timedelta(n % 300), dt.date(2204, 3, 1), (None, "skipped")),
        (lambda n: f"{n % 97 / 10}", "3,5", ("3.5", "applied")),
        (lambda n: f"{900 + n % 390}", "1,250", ("1250", "applied")),
        (lambda n: ["Male", "Female"][n % 2], "F", ("Female", "applied")),
        (lambda n: 40 + n % 97 / 10, -45.5, ("45.5", "suggested")),
    ],
)
def test_another_notation_gives_way_to_the_columns_own(usual, odd, expected):
    table = spoiled(shops() | {"other": [usual(n) for n in range(400)]}, "other", {9: odd})
    ((value, status),) = by_position(errors_in(shop=table), "other").values()
    assert status == expected[1]
    assert value in (expected[0], "2024-04-03" if odd == "04/03/2024" else expected[0])


def test_a_unit_after_some_numbers_is_cut_off():
    grams = [f"{number:.0f}" for number in shops()["grams"]]
    found = errors_in(shop=spoiled(shops() | {"grams": grams}, "grams", {3: lambda text: f"{text} g", 4: "4.1 kg"}))
    assert by_position(found, "grams") == {3: (grams[3], "applied"), 4: ("4100", "suggested")}


def test_a_unit_that_may_be_another_than_the_columns_own_is_not_cut_off_unasked():
    inches = [str(60 + n % 15 if n % 20 else 160 + n % 25) for n in range(400)]
    found = errors_in(shop=spoiled(shops() | {"height": inches}, "height", {3: "165cm"}))
    assert by_position(found, "height")[3] == ("165", "suggested")


def test_kilograms_among_grams_and_a_slipped_decimal_point_are_brought_back():
    right = shops() | {"latitude": np.random.default_rng(1).uniform(35, 60, 400).round(3).tolist()}
    table = spoiled(right, "grams", dict.fromkeys([1, 50, 99], lambda grams: grams / 1000))
    found = errors_in(shop=spoiled(table, "latitude", {8: lambda degrees: round(degrees * 10, 2)}))
    assert by_position(found, "grams") == {n: (str(right["grams"][n]), "applied") for n in (1, 50, 99)}
    assert by_position(found, "latitude") == {8: (str(right["latitude"][8]), "suggested")}


def test_a_latitude_off_the_globe_is_wrong_however_wide_its_column():
    right = shops() | {"lat": np.random.default_rng(1).uniform(-60, 80, 400).round(3).tolist()}
    assert by_position(errors_in(shop=spoiled(right, "lat", {8: 103.07})), "lat") == {8: ("10.307", "suggested")}


def test_a_placeholder_in_much_of_a_column_may_be_its_answer():
    found = errors_in(shop=spoiled(shops(), "town", dict.fromkeys(range(0, 400, 4), "unknown")))
    assert set(found.repairs["status"]) == {"suggested"}


def test_where_the_right_value_cannot_be_known_none_is_offered():
    found = errors_in(shop=spoiled(shops(), "grams", {2: -999.0, 3: 987_654_321_987.0}))
    assert by_position(found, "grams", "value", "status", "confidence", "fault") == {
        2: (None, "skipped", None, "placeholder"),
        3: (None, "skipped", None, "outlier"),
    }


def test_values_in_the_wrong_column():
    random = np.random.default_rng(0)
    right = {
        "rating": random.choice(["PG", "TV-MA", "R"], 300).tolist(),
        "duration": [f"{n} min" for n in random.integers(60, 99, 300)],
    }
    table = spoiled(right, "rating", {1: right["duration"][1], 2: right["duration"][2]})
    found = errors_in(film=spoiled(table, "duration", {1: None, 2: right["rating"][2]}))
    assert by_position(found, "rating", "value", "fault") == {
        1: (None, "misplaced"),
        2: (right["rating"][2], "misplaced"),
    }
    assert by_position(found, "duration") == {2: (right["duration"][2], "applied")}


def test_a_value_that_ran_into_the_column_before_it_is_cut_off():
    right = shops() | {"region": np.random.default_rng(2).choice(["NE", "SW", "NW"], 400).tolist()}
    table = spoiled(right, "town", {n: f"{right['town'][n]} {right['region'][n]}" for n in range(6)})
    found = errors_in(shop=spoiled(table, "region", dict.fromkeys(range(6))))
    assert by_position(found, "town") == {n: (right["town"][n], "applied") for n in range(6)}


def test_valid_values_that_stray_into_many_groups_are_errors():
    right = shops(2000)
    other = {n: "Glasgow" if right["town"][n] < "E" else "Brighton" for n in range(0, 2000, 160)}
    found = errors_in(shop=spoiled(right, "town", other))
    assert by_position(found, "town", "value") == {n: (right["town"][n],) for n in other}


def orders():
    random = np.random.default_rng(0)
    names, prices = [f"part {chr(97 + n)}{chr(122 - n)}" for n in range(25)], (1 + 0.37 * np.arange(25)).round(2)
    part, count = random.integers(25, size=500), random.integers(1, 9, size=500)
    lines = {"line_id": list(range(500)), "part_id": (part + 100).tolist(), "part_name": [names[n] for n in part]}
    lines |= {
        "price": prices[part].tolist(),
        "count": count.tolist(),
        "total": (prices[part] * count).round(2).tolist(),
    }
    return {"part_id": list(range(100, 125)), "name": names, "price": prices.tolist()}, lines


def test_only_the_cell_that_breaks_both_a_formula_and_a_linked_record_is_blamed():
    parts, lines = orders()
    wrong = dict.fromkeys([10, 20, 30], lambda price: round(price * 100, 2))
    found = errors_in(part=parts, line=spoiled(lines, "price", wrong))
    assert by_position(found, "price") == {n: (str(lines["price"][n]), "applied") for n in wrong}
    assert len(found.repairs) == 3


def test_a_wrong_parent_is_outvoted_by_its_children():
    parts, lines = orders()
    found = errors_in(part=spoiled(parts, "name", {4: "prat ev"}), line=lines)
    assert found.repairs.select("label", "row", "value").rows() == [("part", 5, "part ev")]


def test_a_foreign_key_that_names_no_row_gets_the_row_that_its_other_values_name():
    parts, lines = orders()
    found = errors_in(part=parts, line=spoiled(lines, "part_id", {7: 4711}))
    assert by_position(found, "part_id", "value", "fault") == {7: (str(lines["part_id"][7]), "dangling")}


def test_a_default_code_shows_by_rows_that_have_nothing_in_common():
    areas = np.arange(1500) % 300
    right = {"postcode": (1000 + 7 * areas).tolist(), "town": [f"town {n // 2}" for n in areas]}
    found = errors_in(home=spoiled(right, "postcode", dict.fromkeys(range(3, 1500, 23), 1234)))
    assert set(by_position(found, "postcode")) == set(range(3, 1500, 23))


def test_a_flag_that_denies_an_amount_is_only_doubted():
    random = np.random.default_rng(0)
    has = random.random(1000) < 0.5
    right = {
        "children": np.where(has, "yes", "no").tolist(),
        "allowance": (has * random.integers(1, 900, 1000)).tolist(),
    }
    position = int(has.argmax())
    assert by_position(errors_in(payer=spoiled(right, "children", {position: "no"})), "children") == {
        position: ("yes", "suggested")
    }


def test_a_users_rule_is_taken_at_its_word():
    table = {"code": ["a", "a", "a", "b", "b", "b"], "size": [1, 1, 2, 3, 3, 3]}
    text = "FOR (x:t), (y:t) IF x.code = y.code THEN x.size = y.size"
    assert errors_in(t=table).repairs.is_empty()
    found = errors_in(rules=[lambda graph: rule(graph, text)], t=table)
    assert by_position(found, "size") == {2: ("1", "applied")}
    assert "your rule" in found.repairs["reason"][0]
