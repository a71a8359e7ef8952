"""The definition of a graph differential dependency, read by brute force, and small random graphs to read it on."""

import datetime as dt
import math
import random
from itertools import product

import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import ROW, Link, Relationship, Schema
from graphmend.graph_schema.model.snapshot import Snapshot, resolve
from graphmend.graph_schema.rules.rule import Arithmetic, Attribute, Constant, Entity, Part, Point, Relation
from tests.support.graphs import numbered, table_of

WORDS = ["ab", "abc", "b", "red fox", "Red hen", "fox red", "hen"]


def random_graph(seed, people=9):
    """People live in towns, and know each other since a year."""
    rng = random.Random(seed)

    def column(values, size=people):
        return [None if index and rng.random() < 0.15 else rng.choice(values) for index in range(size)]

    days = [dt.date(2020, 1, 30) + dt.timedelta(n) for n in range(5)]
    person = {"id": range(11, 11 + people), "town": column("pqr"), "name": column(WORDS), "nick": column(WORDS)}
    person |= {"age": column([1, 2, 3, 4]), "size": column([0.1, 0.2, 0.3, 2.0]), "born": column(days)}
    town = {
        "code": list("pqr"),
        "name": column(WORDS, 3),
        "age": column([1, 2, 3], 3),
        "lat": column([0.0, 1.0], 3),
        "lon": column([5.0, 6.5], 3),
    }
    frames = {
        "Person": numbered(person),
        "Town": numbered(town),
        "KNOWS": numbered({"since": column([1, 2, 3], people + 3)}),
    }
    tables = {
        "Person": table_of("Person", frames["Person"], key=("id",)),
        "Town": table_of("Town", frames["Town"], key=("code",)),
        "KNOWS": table_of("KNOWS", frames["KNOWS"], relationship=Relationship("KNOWS", "Person", "Person")),
    }
    lives = Link("Person", "LIVES_IN", "Town", ("town",), ("code",))
    parents = {end: np.array([rng.randrange(people) for _ in range(people + 3)]) for end in tables["KNOWS"].ends}
    return Snapshot(
        Schema(tables, (lives,)), frames, parents | {lives: resolve(lives, frames["Person"], frames["Town"])}
    )


def matches(graph, pattern):
    """Every homomorphism of the pattern, as the label and position of each variable."""
    names, labels = [node.var for node in pattern.nodes], [node.label for node in pattern.nodes]
    for positions in product(*(range(len(graph.frames[label])) for label in labels)):
        nodes = dict(zip(names, zip(labels, positions, strict=True), strict=True))
        for edges in product(*(_edges(graph, edge, nodes[edge.source], nodes[edge.target]) for edge in pattern.edges)):
            yield nodes | {edge.var: found for edge, found in zip(pattern.edges, edges, strict=True) if edge.var}


def _edges(graph, edge, source, target):
    if edge.type in graph.schema.tables:
        starts, ends = (graph.parents[end] for end in graph.schema.tables[edge.type].ends)
        return [(edge.type, int(i)) for i in np.flatnonzero((starts == source[1]) & (ends == target[1]))]
    return [None] if _follow(graph, source, edge.type) == target else []


def _follow(graph, node, link_type):
    link = next(link for link in graph.schema.links_from(node[0]) if link.type == link_type)
    return link.target, int(graph.parents[link][node[1]])


def _cell(graph, node, name=None):
    return None if node[1] < 0 else graph.frames[node[0]][node[1], name or graph.schema.tables[node[0]].identity]


def value(graph, match, operand):
    match operand:
        case Attribute():
            return _cell(graph, match[operand.var], operand.name)
        case Entity():
            return _cell(graph, match[operand.var])
        case Relation():
            return _cell(graph, _follow(graph, match[operand.var], operand.type))
        case Constant():
            return operand.value
        case Part():
            whole = value(graph, match, operand.of)
            return whole and (str(whole)[: operand.length] if operand.name == "left" else getattr(whole, operand.name))
    parts = (operand.latitude, operand.longitude) if isinstance(operand, Point) else (operand.left, operand.right)
    first, second = (value(graph, match, part) for part in parts)
    if first is None or second is None:
        return None
    if isinstance(operand, Arithmetic):
        return {"+": first + second, "-": first - second, "*": first * second, "/": first / second}[operand.operator]
    return first, second


def _edit(a, b):
    if not a or not b:
        return len(a + b)
    return _edit(a[1:], b[1:]) if a[0] == b[0] else 1 + min(_edit(a[1:], b), _edit(a, b[1:]), _edit(a[1:], b[1:]))


def _token(a, b):
    first, second = set(a.lower().split()), set(b.lower().split())
    return len(first ^ second) / (len(first) + len(second))


def _km(a, b):
    lat, lon, other_lat, other_lon = map(math.radians, (*a, *b))
    cosine = math.sin(lat) * math.sin(other_lat) + math.cos(lat) * math.cos(other_lat) * math.cos(lon - other_lon)
    return 6371 * math.acos(min(cosine, 1))


DISTANCES = {
    "diff": lambda a, b: abs(a - b),
    "days": lambda a, b: abs((a - b).days),
    "edit": _edit,
    "token": _token,
    "km": _km,
}


def holds(graph, match, constraint):
    """None where a value is unknown."""
    left, right = value(graph, match, constraint.left), value(graph, match, constraint.right)
    if left is None or right is None:
        return None
    if constraint.distance:
        return DISTANCES[constraint.distance](left, right) <= constraint.threshold + 1e-6
    return math.isclose(left, right) if isinstance(left, float) or isinstance(right, float) else left == right


def judged(graph, dependency):
    """The matches that meet the premise and have the conclusion's values, each with whether it holds."""
    tested = (
        match for match in matches(graph, dependency.pattern) if all(holds(graph, match, c) for c in dependency.given)
    )
    return [(match, verdict) for match in tested if (verdict := holds(graph, match, dependency.then)) is not None]


def row_of(graph, node):
    return _cell(graph, node, ROW)


def planted(seed, rows=600, noise=0.0):
    """A table with one rule of each family, and `noise` of the cells of their conclusions replaced."""
    rng = np.random.default_rng(seed)
    zone, kind, shift = rng.integers(0, 40, rows), rng.integers(0, 6, rows), rng.integers(0, 5, rows)
    count, price, height = rng.integers(1, 30, rows), rng.integers(100, 9_000, rows) / 100, rng.uniform(0, 100, rows)
    table = {
        "zone": [f"z{z}" for z in zone],
        "area": [f"a{z * 7 % 9}" for z in zone],
        "kind": [f"k{k}" for k in kind],
        "shift": [f"s{s}" for s in shift],
        "crew": [f"c{(k + s) % 5}" for k, s in zip(kind, shift, strict=True)],
        "count": count,
        "price": price,
        "amount": (count * price).round(2),
        "height": height.round(3),
        "echo": (2 * height + rng.normal(0, 0.5, rows)).round(3),
    }
    frame = pl.DataFrame(table)
    for name in ("area", "crew", "amount", "echo"):
        wrong = np.flatnonzero(rng.random(rows) < noise)
        frame = frame.with_columns(frame[name].scatter(wrong, frame[name][rng.integers(0, rows, len(wrong))]))
    return frame
