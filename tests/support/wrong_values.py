"""Finding the wrong values of a graph in memory."""

import numpy as np
import polars as pl

from graphmend.graph_schema.model.repair import CELLS, CORRECTIONS
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.repair_reasons import with_repair_reasons
from graphmend.imputer.errors.finding import find_errors
from graphmend.imputer.settings import Settings
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.prepared_graph import PreparedGraph
from tests.support.graphs import frozen

TOWNS = ["Aberdeen", "Brighton", "Cambridge", "Doncaster", "Edinburgh", "Falmouth", "Glasgow", "Hastings"]


def shops(rows=400):
    """The postcode gives the town, and nothing gives the rest."""
    random = np.random.default_rng(0)
    area = random.integers(24, size=rows)
    return {
        "postcode": [f"Z{100 + 37 * n}" for n in area],
        "town": [TOWNS[n % len(TOWNS)] for n in area],
        "kind": random.choice(["bakery", "butcher", "chemist", "florist"], rows).tolist(),
        "grams": random.normal(4000, 600, rows).round().tolist(),
    }


def spoiled(table, column, changes):
    """`changes` maps positions to a value, or to a function of the old one."""
    values = list(table[column])
    for position, change in changes.items():
        values[position] = change(values[position]) if callable(change) else change
    return table | {column: values}


def errors_in(corrected=(), rules=(), **tables):
    """`corrected` has (label, property, position, value). A rule is a function of the prepared graph."""
    whole, corrections, placeholders = frozen(**tables), [], [CELLS.to_frame()]
    snapshot = whole.snapshot
    for label, name, position, value in corrected:
        field, typed = Field(label, name), pl.Series([value])
        old = to_text(snapshot.values(field))[position]
        corrections.append((label, name, position + 1, old, to_text(typed)[0]))
        snapshot = snapshot.filling(field, np.array([position]), typed)
    prepared = PreparedGraph.of(snapshot, whole.config)
    for field in snapshot.schema.fields:
        emptied = snapshot.values(field).is_not_null() & prepared.snapshot.values(field).is_null()
        cells = {"row": snapshot.rows(field.label), "old": to_text(snapshot.values(field))}
        frame = pl.DataFrame(cells).filter(emptied).with_columns(label=pl.lit(field.label), property=pl.lit(field.name))
        placeholders.append(frame.select(*CELLS))
    context = prepared.context(mine_rules(prepared, [rule(prepared) for rule in rules]).rules, Settings())
    found = find_errors(context, pl.concat(placeholders), pl.DataFrame(corrections, CORRECTIONS, orient="row"))
    return found._replace(repairs=with_repair_reasons(found.repairs))


def by_position(found, column, *what):
    """What is said about each suspect cell of a column: by default the value and the status."""
    repairs = found.repairs.filter(property=column)
    return {row - 1: tuple(rest) for row, *rest in repairs.select("row", *(what or ("value", "status"))).iter_rows()}
