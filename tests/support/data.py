"""Tables for tests: a small shop with planted regularities, and public data where a copy lies beside the checkout."""

import csv
import random
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"
TOWNS = ["Aue", "Bonn", "Celle", "Düren", "Essen", "Fulda"]


def shared(name):
    if not (SHARED_DATA / name).exists():
        pytest.skip(f"{name} is not in {SHARED_DATA}")
    return SHARED_DATA / name


def shop(seed=0, orders=240):
    """Towns follow from postcodes, an order copies its customer's town, and totals follow from lines."""
    rng = random.Random(seed)
    towns = {f"0{1000 + 37 * i}": town for i, town in enumerate(TOWNS)}
    customers = []
    for number in range(1, 61):
        postcode = rng.choice(list(towns))
        customers.append(
            {"customer_id": number, "postcode": postcode, "town": towns[postcode], "mood": rng.choice("abcde")}
        )
    products = [{"product_id": n, "price": f"{rng.randrange(100, 5000) / 100:.2f}"} for n in range(1, 31)]
    tables = {"customers": customers, "products": products, "orders": [], "lines": []}
    for number in range(1, orders + 1):
        customer, total = rng.choice(customers), 0
        for product in rng.sample(products, rng.randint(1, 3)):
            quantity = rng.randint(1, 6)
            total += quantity * float(product["price"])
            tables["lines"].append(
                {"line_id": len(tables["lines"]) + 1, "order_id": number, **product, "quantity": quantity}
            )
        order = {
            "order_id": number,
            "customer_id": customer["customer_id"],
            "email": f"c{customer['customer_id']}@example.org",
        }
        tables["orders"].append(order | {"town": customer["town"], "total": f"{total:.2f}"})
    return tables


def punch(tables, cells):
    """Blank (table, row, column) cells, with rows from 1, and give what they held."""
    truth = {(table, row, column): str(tables[table][row - 1][column]) for table, row, column in cells}
    for table, row, column in cells:
        tables[table][row - 1][column] = ""
    return truth


def write_tables(folder, tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return folder


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def imputations(out):
    return {(row["table"], int(row["row"]), row["column"]): row for row in read_rows(out / "imputations.csv")}
