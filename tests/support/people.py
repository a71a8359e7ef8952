"""Invented people, with the ways in which their records go wrong and in which relatives are alike."""

import datetime as dt
import random
import re

GIVEN = re.findall(
    "[A-Z][a-z]+",
    "Anna Ben Carla David Elena Frank Grace Hugo Irene Jonas Karen Louis Marta Nils Olga Peter Rosa Simon Tanya Victor "
    "Wendy Yusuf Zoe Adrian Bianca Colin Denise Edgar Fiona Gordon Hannah Isaac Judith Kevin Laura Martin Nadia Oscar",
)
SYLLABLES = re.findall(
    "[a-z]+", "ba ber cor dal fen gar hol kin lam mer nor ost pel quist ran sel ton ver wick zan ley son ski ford"
)


def word(chance, parts=3):
    return "".join(chance.choices(SYLLABLES, k=parts)).title()


def people(count, seed=0):
    chance = random.Random(seed)
    towns = [word(chance) for _ in range(12 + count // 200)]
    return [person(chance, towns) for _ in range(count)]


def person(chance, towns):
    given, family = chance.choice(GIVEN), word(chance)
    return {
        "first_name": given,
        "last_name": family,
        "born": dt.date(1940, 1, 1) + dt.timedelta(chance.randrange(22_000)),
        "street": f"{chance.randrange(1, 200)} {word(chance, 2)} {chance.choice(['Road', 'Street', 'Lane'])}",
        "town": chance.choice(towns),
        "phone": f"0{chance.randrange(100, 999)}-{chance.randrange(10**6):06}",
    }


def typo(text, chance):
    at = chance.randrange(1, len(text) - 1)
    return chance.choice([text[:at] + text[at + 1 :], text[:at] + text[at] + text[at:], text.upper()])


def copied(record, chance):
    name = chance.choice(["first_name", "last_name", "street"])
    return record | {name: typo(record[name], chance)}


def twin(record, chance):
    return record | {"first_name": chance.choice([name for name in GIVEN if name != record["first_name"]])}


def child(record, chance):
    return record | {"born": record["born"] + dt.timedelta(chance.randrange(8_000, 12_000))}


def with_more(records, seed=0, **makers):
    """Add `count` records by each maker, from one original each. Give all, and the pairs of rows of each maker."""
    chance, records, pairs, start = random.Random(seed), list(records), {}, 0
    for name, (make, count) in makers.items():
        pairs[name] = {(start + at + 1, len(records) + at + 1) for at in range(count)}
        records += [make(record, chance) for record in records[start : start + count]]
        start += count
    return records, pairs


def columns(records):
    return {name: [record[name] for record in records] for name in records[0]}
