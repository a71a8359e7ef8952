"""After any sequence of edits, runs, decisions and undos, no decision is lost, no applied value cites evidence that
is gone, and undoing everything gives the current input.
"""

import itertools
import random

import pytest

from graphmend.graph_schema.store import open_store
from graphmend.graph_schema.store.catalog import read_catalog
from graphmend.graph_schema.store.journal import reviews
from graphmend.graph_schema.store.journal.provenance import live_runs, read_decisions
from graphmend.graph_schema.store.layouts.loaded.records import read_donors
from tests.support import data
from tests.support.servers import slow_on_neo4j

TOWNS = {f"P{10 + number}": town for number, town in enumerate(["Aue", "Bonn", "Celle", "Düren", "Essen"])}
MOODS = ["calm", "keen", "sad", "shy"]
BLANKS = {"shops": ["town", "mood"], "visits": ["shop_id", "mood"]}


class World:
    """The sources, in which each row has a serial number that graphmend never sees, and what people decided.

    Shops have a key, and a town that follows from the postcode. Visits have no key, and name a shop.
    """

    def __init__(self, seed, cli, location, folder):
        self.rng, self.cli, self.location, self.folder = random.Random(seed), cli, location, folder
        self.serials, self.tables = itertools.count(1), {"shops": [], "visits": []}
        self.headers = {"shops": ["shop_id", "postcode", "town", "mood", "area"]}
        self.headers["visits"] = ["minutes", "spent", "shop_id", "mood", "distance"]
        self.decided, self.ever_decided, self.evidence = {}, set(), {}
        for label in ["shops"] * 80 + ["visits"] * 50:
            self.add_row(label, None)
        for label, names in BLANKS.items():
            for name in names:
                for row in self.rng.sample(self.tables[label], 4):
                    row[name] = ""

    def add_row(self, label, _):
        rng, serial, postcode = self.rng, next(self.serials), self.rng.choice(list(TOWNS))
        row = {name: f"{rng.uniform(1, 99):.4f}" for name in self.headers[label]}
        row |= {"serial": serial, "mood": rng.choice(MOODS)}
        if label == "shops":
            row |= {"shop_id": f"S{serial}", "postcode": postcode, "town": TOWNS[postcode]}
        else:
            row |= {"shop_id": rng.choice(self.tables["shops"])["shop_id"]}
        self.tables[label].insert(rng.randint(0, len(self.tables[label])), row)

    def delete_row(self, label, row):
        self.tables[label].remove(row)

    def reorder(self, label, _):
        self.rng.shuffle(self.tables[label])

    def edit_cell(self, label, row):
        if label == "visits":
            row["minutes"] = f"{self.rng.uniform(1, 99):.4f}"
            return
        row["postcode"] = self.rng.choice([code for code in TOWNS if code != row["postcode"]])
        row["town"] = row["town"] and TOWNS[row["postcode"]]

    def blank_cell(self, label, row):
        row[self.rng.choice(BLANKS[label])] = ""

    def fill_cell(self, _, row):
        row["mood"] = row["mood"] or self.rng.choice(MOODS)

    def correct_key(self, label, row):
        if label == "shops":
            was, now = row["shop_id"], f"S{next(self.serials)}"
            for other in itertools.chain(*self.tables.values()):
                other["shop_id"] = now if other["shop_id"] == was else other["shop_id"]
            self.decided = {cell: now if value == was else value for cell, value in self.decided.items()}

    def add_column(self, label, _):
        self.headers[label].insert(1, name := f"extra{next(self.serials)}")
        for row in self.tables[label]:
            row[name] = f"{self.rng.uniform(1, 99):.4f}"

    def edit(self):
        """New blanks, and then edits of rows that have a blank or are evidence."""
        edits = [self.add_row, self.reorder, self.fill_cell, self.correct_key, self.add_column]
        edits = self.rng.sample(edits, 3) + [self.delete_row, self.edit_cell] * 2
        for label, rows in self.tables.items():
            for row in self.rng.sample(rows, 2):
                self.blank_cell(label, row)
        cited = {serial for donors in self.evidence.values() for serial in donors}
        rows = [(label, row) for label, rows in self.tables.items() for row in rows]
        rows = [(label, row) for label, row in rows if "" in row.values() or row["serial"] in cited]
        for edit, (label, row) in zip(edits, self.rng.sample(rows, len(edits)), strict=True):
            edit(label, row)

    def edit_and_load(self):
        self.edit()
        self.cli("load", self.write_sources(), "--store", self.location)

    def edit_and_clean(self):
        self.edit()
        self.clean()

    def write_sources(self):
        tables = {
            label: [{name: row[name] for name in self.headers[label]} for row in rows]
            for label, rows in self.tables.items()
        }
        return data.write_tables(self.folder / "data", tables)

    def clean(self):
        out = self.folder / "cleaned"
        self.cli("clean", self.write_sources(), "--out", out, "--store", self.location, "--effort", "fast")
        self.check_evidence()

    def impute(self):
        self.cli("impute", "--store", self.location, "--effort", "fast")
        self.check_evidence()

    def undo(self):
        with open_store(self.location, read_only=True) as store:
            runs = live_runs(store)
        if runs:
            self.cli("undo", self.rng.choice(runs), "--store", self.location)

    def decide(self):
        with open_store(self.location) as store:
            schema = read_catalog(store).schema
            cells = read_decisions(store, schema, status="suggested")
            for index in self.rng.sample(range(len(cells)), min(4, len(cells))):
                cell = cells[index]
                if is_accepted := self.rng.random() < 0.7:
                    other = self.rng.choice([None, "glad"]) if cell["property"][0] == "mood" else None
                    [changed] = reviews.accept(store, schema, cell, other).to_dicts()
                else:
                    [changed] = reviews.reject(store, schema, cell).to_dicts()
                self.decided[self.cell_of(changed)] = changed["value"] if is_accepted else None
        self.ever_decided |= self.decided.keys()

    def row_of(self, label, row):
        return self.tables[label][row - 1]

    def cell_of(self, record):
        return self.row_of(record["label"], record["row"])["serial"], record["property"]

    def check_decisions(self):
        """A decision holds for as long as its cell is there and blank, and never passes to another."""
        rows = {row["serial"]: row for row in itertools.chain(*self.tables.values())}
        self.decided = {(at, name): v for (at, name), v in self.decided.items() if at in rows and not rows[at][name]}
        with open_store(self.location, read_only=True) as store:
            records = read_decisions(store, read_catalog(store).schema).to_dicts()
        stored = {self.cell_of(r): r["value"] if r["status"] == "accepted" else None for r in records if r["reviewed"]}
        assert self.decided.items() <= stored.items()
        assert stored.keys() <= self.ever_decided
        written = {self.cell_of(r): r["value"] for r in records if r["status"] in ("applied", "accepted")}
        self.check_files(written)

    def check_files(self, written):
        self.cli("export", "--store", self.location, "--out", self.folder / "exported")
        for label, rows in self.tables.items():
            assert data.read_rows(self.folder / f"exported/tables/{label}.csv") == [
                {name: row[name] or written.get((row["serial"], name), "") for name in self.headers[label]}
                for row in rows
            ]

    def check_evidence(self):
        """An applied town has all the donors that it was given, and they still have the shop's postcode."""
        with open_store(self.location, read_only=True) as store:
            for record in read_decisions(store, read_catalog(store).schema, status="applied").to_dicts():
                donors = [self.row_of(*donor) for donor in read_donors(store, read_catalog(store).schema, record["id"])]
                serials = {donor["serial"] for donor in donors}
                assert self.evidence.setdefault((record["run"], *self.cell_of(record)), serials) == serials
                if record["property"] == "town":
                    postcode = self.row_of("shops", record["row"])["postcode"]
                    assert record["value"] == TOWNS[postcode]
                    assert all(donor["postcode"] == postcode for donor in donors if "postcode" in donor)

    def undo_everything(self):
        with open_store(self.location) as store:
            schema = read_catalog(store).schema
            reviews.take_back(store, schema, read_decisions(store, schema))
            runs = live_runs(store)
        for _ in runs:
            self.cli("undo", "--store", self.location)
        self.cli("export", "--store", self.location, "--out", self.folder / "exported")
        for source in (self.folder / "data").iterdir():
            assert (self.folder / "exported/tables" / source.name).read_bytes() == source.read_bytes()
        with open_store(self.location, read_only=True) as store:
            assert not store.run("MATCH (n) WHERE n._imputed IS NOT NULL RETURN 1")
            assert not store.run("MATCH (:visits)-[r:HAS_SHOP]->() WHERE r._inferred RETURN 1")


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 2), *(pytest.param(seed, 25, marks=pytest.mark.faults) for seed in range(1, 7))]
)
@slow_on_neo4j
def test_decisions_and_evidence_hold_while_the_data_changes(cli, location, tmp_path, seed, steps):
    world = World(seed, cli, location, tmp_path)
    choices = [world.edit_and_load, world.edit_and_clean, world.impute, world.decide, world.undo]
    for step in [world.clean, world.decide, world.edit_and_load, world.impute, *world.rng.choices(choices, k=steps)]:
        step()
        world.check_decisions()
    assert world.ever_decided
    assert any(world.evidence.values())
    world.undo_everything()
