"""What is found, and what only looks like a duplicate."""

import datetime as dt
import random

import pytest

from tests.support.duplicates import found_in, pairs_at
from tests.support.people import GIVEN, child, copied, people, person, twin, typo, with_more, word


def with_full_names(records):
    return [{"name": f"{r['first_name']} {r['last_name']}"} | dict(list(r.items())[2:]) for r in records]


def with_ids(records):
    return [{"id": at} | record for at, record in enumerate(records, 1)]


@pytest.mark.parametrize(("size", "copies"), [(8, 1), (60, 5), (600, 1), (1000, 500)])
def test_copies_with_typos_are_sure_and_nothing_else_is_listed(size, copies):
    records, made = with_more(people(size), copies=(copied, copies))
    found = found_in(people=with_ids(records))
    assert pairs_at(found, 0) == made["copies"]
    assert len(pairs_at(found, 0.9)) >= 0.99 * copies


@pytest.mark.parametrize("shape", [list, with_full_names])
@pytest.mark.parametrize(("copies", "kin"), [(0, 1), (0, 30), (30, 1), (30, 30), (200, 8)])
def test_twins_and_a_father_and_son_are_not_one_person(copies, kin, shape):
    records, made = with_more(people(400), copies=(copied, copies), twins=(twin, kin), sons=(child, kin))
    found = found_in(people=shape(records))
    assert pairs_at(found, 0.5) == made["copies"]
    assert len(pairs_at(found, 0.9)) >= 0.95 * copies


def test_a_junior_is_not_his_father():
    records = [{key: r[key] for key in ("name", "street", "town", "phone")} for r in with_full_names(people(300))]
    junior = (lambda record, _: record | {"name": f"{record['name']} Jr."}, 10)
    records, made = with_more(records, copies=(lambda r, c: r | {"name": typo(r["name"], c)}, 20), sons=junior)
    assert pairs_at(found_in(people=records), 0.5) == made["copies"]


def test_people_who_moved_house_or_were_entered_later_are_found():
    def moved(record, chance):
        other = person(chance, ["Elsewhere"])
        return copied(record, chance) | {name: other[name] for name in ("street", "town", "phone")}

    records, made = with_more(people(400), copies=(copied, 25), moved=(moved, 15))
    start = dt.datetime(2020, 1, 1)
    found = found_in(people=[r | {"created_at": start + dt.timedelta(hours=7 * at)} for at, r in enumerate(records)])
    assert pairs_at(found, 0.5) == made["copies"] | made["moved"]
    assert len(pairs_at(found, 0.9) & made["moved"]) >= 13


def test_swapped_names_are_evidence():
    def swapped(record, _):
        return record | {"first_name": record["last_name"], "last_name": record["first_name"]}

    records, made = with_more(people(300), copies=(copied, 20), swapped=(swapped, 5))
    assert pairs_at(found_in(people=records), 0.9) == made["copies"] | made["swapped"]


def test_a_name_alone_is_enough_unless_it_is_only_part_of_another():
    chance = random.Random(0)
    names = [f"{word(chance)} {word(chance)}" for _ in range(150)] + ["Keanu Reeves", "Iran", "Rocky", "Block A"]
    others = ["Keanu  Reeves", "Iraq", "Rocky II", "Block B", *(f"{name} & {word(chance)}" for name in names[:20])]
    found = found_in(artists={"name": names + others})
    assert pairs_at(found, 0.5) == pairs_at(found, 0.9) == {(151, 155)}


@pytest.mark.parametrize("size", [40, 200, 2000])
@pytest.mark.parametrize("key", ["tail", "id", None])
def test_a_fleet_is_not_one_plane(size, key):
    chance = random.Random(0)
    models = [
        (word(chance), f"{word(chance, 2)} {chance.randrange(100, 999)}", chance.randrange(400))
        for _ in range(size // 5)
    ]
    planes = [
        {"maker": maker, "model": model, "seats": seats, "year": 1980 + seats % 25 + chance.randrange(3)}
        | {"tail": {"tail": f"N{100 + 3 * at}UW"}, "id": {"id": at}, None: {}}[key]
        for at, (maker, model, seats) in enumerate(chance.choices(models, range(len(models)), k=size))
    ]
    assert not pairs_at(found_in(planes=planes), 0.9 if size < 100 else 0.5)


@pytest.mark.parametrize("repeats", [30, 1500])
def test_the_orders_of_one_customer_are_not_one_order(repeats):
    chance, customers = random.Random(0), people(300)
    orders = [
        customer
        | {"day": dt.date(2024, 1, 1) + dt.timedelta(chance.randrange(300)), "total": chance.randrange(9999) / 100}
        for customer in customers + chance.choices(customers, k=repeats)
    ]
    assert not pairs_at(found_in(orders=with_ids(orders)), 0.5)


def test_the_variants_of_a_product_are_not_merged():
    chance, colours = random.Random(0), ["red", "green", "blue", "black", "white"]
    products = [
        {"name": f"{word(chance)} {word(chance, 2)}", "price": chance.randrange(9999) / 100, "colour": "grey"}
        for _ in range(300)
    ]
    copies = (lambda record, chance: record | {"name": typo(record["name"], chance)}, 30)
    records, made = with_more(products, copies=copies, variants=(lambda r, c: r | {"colour": c.choice(colours)}, 20))
    assert pairs_at(found_in(products=records), 0.9) == made["copies"]


def test_equal_answers_are_chance_but_equal_measurements_are_listed():
    chance = random.Random(0)
    moods = [chance.uniform(0, 6) for _ in range(2000)]
    answers = {f"q{at}": [min(max(round(chance.gauss(mood, 0.5)), 1), 5) for mood in moods] for at in range(12)}
    assert not pairs_at(found_in(survey=answers), 0.5)

    readings = [{name: chance.randrange(10**5) / 100 for name in "abcd"} for _ in range(500)]
    found = found_in(readings=readings + readings[:10])
    assert pairs_at(found, 0.5) == {(row, 500 + row) for row in range(1, 11)}
    assert not pairs_at(found, 0.9)


def test_a_record_that_fits_both_twins_joins_neither_surely():
    records, made = with_more(people(400), twins=(twin, 3), copies=(copied, 100))
    found = found_in(people=[*records, records[0] | {"first_name": None}])
    assert pairs_at(found, 0.9) == made["copies"]
    assert not pairs_at(found, 0) & made["twins"]


def test_sisters_are_not_merged_where_either_difference_alone_is_a_common_mistake():
    def garbled(record, chance):
        other, name = person(chance, ["Elsewhere"]), chance.choice(list(record))
        return record | {name: other[name]}

    sister = (lambda record, chance: child(twin(record, chance), chance), 60)
    records, made = with_more(people(600), copies=(garbled, 300), sisters=sister)
    sure = pairs_at(found_in(people=records), 0.9)
    assert len(sure & made["copies"]) > 280
    assert not sure & made["sisters"]


def test_a_record_is_no_duplicate_of_its_own_parent():
    records, made = with_more(people(100), copies=(lambda record, _: record, 10))
    parents = {101: 1} | {row: row - 40 for row in range(60, 100)}
    staff = [{"staff_id": row, **record, "parent_staff_id": parents.get(row)} for row, record in enumerate(records, 1)]
    assert pairs_at(found_in(staff=staff), 0.5) == made["copies"] - {(1, 101)}


def test_prints_of_a_series_are_never_sure():
    chance = random.Random(0)
    works = [
        {"artist": word(chance), "title": f"{word(chance)} {word(chance)}", "year": 1900 + at % 90} for at in range(400)
    ]
    prints = [work for work in works[:12] for _ in range(chance.randrange(1, 9))]
    found = found_in(works=with_ids(works + prints))
    assert pairs_at(found, 0.5)
    assert not pairs_at(found, 0.9)


def test_shared_neighbours_tell_which_namesakes_are_one():
    chance = random.Random(0)
    names = [f"{chance.choice(GIVEN)} {word(chance, 1)}" for _ in range(400)]
    films = [chance.sample(range(1, 501), 4) for _ in names]
    roles = [(actor, film) for actor, own in enumerate(films + films[:40], 1) for film in chance.sample(own, 3)]
    tables = {
        "actors": {"actor_id": list(range(1, 441)), "name": names + names[:40]},
        "films": {"film_id": list(range(1, 501)), "year": [1950 + at % 70 for at in range(500)]},
    }
    right = {(row, 400 + row) for row in range(1, 41)}
    likely = pairs_at(found_in(**tables, roles=[{"actor_id": a, "film_id": f} for a, f in roles]), 0.5)
    assert len(likely & right) >= 36
    assert len(likely - right) <= 4
    assert not pairs_at(found_in(**tables), 0.9)


def test_two_sources_match_one_to_one_whatever_their_columns_are_called():
    chance, everyone = random.Random(0), people(400)
    renamed = [dict(zip("abcdef", copied(record, chance).values(), strict=True)) for record in everyone[200:]]
    found = found_in(crm=everyone[:300], shop=renamed)
    assert pairs_at(found, 0.5) == pairs_at(found, 0.9) == {(200 + row, row) for row in range(1, 101)}
    assert found.records["survivor"].all()


def test_a_source_with_duplicates_of_its_own_has_them_all_matched():
    chance, everyone = random.Random(0), people(200)
    shop = [copied(record, chance) for record in everyone[:100] + everyone[:3]]
    groups = found_in(crm=everyone, shop=shop).records.group_by("entity").agg("row")
    assert sorted(groups["row"].to_list()) == [[row, row, 100 + row][: 3 if row <= 3 else 2] for row in range(1, 101)]


def test_tables_of_different_people_or_of_their_relatives_have_no_match():
    chance, everyone = random.Random(0), people(400)
    assert not pairs_at(found_in(staff=everyone[:200], guests=everyone[200:]), 0.5)
    assert not pairs_at(found_in(staff=everyone[:200], partners=[twin(r, chance) for r in everyone[:150]]), 0.5)
