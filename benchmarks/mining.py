"""The miner beside Desbordante, on one thread each, and how its cost grows with the rows.

    pip install desbordante      AGPL, so it is no dependency of graphmend
    POLARS_MAX_THREADS=1 python -m benchmarks.mining

Each side starts from the same CSV file, and looks for exact rules of the same kind and size. Split gets the
thresholds that graphmend learns. Pyro is also the oracle for exact dependencies.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import desbordante
import polars as pl

from benchmarks.common import frozen, parser, show, tables
from graphmend.graph_schema.columns.coded import sample
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ROW, Schema, Table, ValueType
from graphmend.graph_schema.model.snapshot import Snapshot
from graphmend.rule_miner.patterns.terms import terms_at
from graphmend.rule_miner.search import equalities
from graphmend.rule_miner.search.context import Found, MiningOptions, Search
from graphmend.rule_miner.search.equalities import find_equalities
from graphmend.rule_miner.search.ladders import ladders
from graphmend.rule_miner.search.similarities import find_similarities
from graphmend.services.jobs.rule_search import mine_rules
from graphmend.services.prepared_graph import PreparedGraph

DISTANCE_COLUMNS = ["depth", "table", "x", "y", "z", "carat", "price"]


def best_of(runs: int, work: Callable[[], object]) -> tuple[float, object]:
    times = []
    for _ in range(runs):
        start, result = time.perf_counter(), work()
        times.append(time.perf_counter() - start)
    return min(times), result


def exact_search(file: Path, premises: int) -> Search:
    frame = pl.read_csv(file).with_row_index(ROW, offset=1)
    types = {c.name: ValueType.REAL if c.dtype.is_float() else ValueType.INTEGER for c in frame.drop(ROW)}
    graph = PreparedGraph(Snapshot(Schema({"t": Table("t", types)}), {"t": frame}, {}), [], Config())
    return Search(graph.graph, graph.profile, [], options=MiningOptions(1, premises, budget=1e3))


def versus_pyro(adult: pl.DataFrame, premises: int, scratch: Path) -> dict[str, object]:
    coded, file = adult.select(pl.all().cast(pl.String).fill_null("?").rank("dense")), scratch / "adult.csv"
    coded.write_csv(file)

    def theirs() -> list[tuple[set[str], str]]:
        pyro = desbordante.fd.algorithms.Pyro()
        pyro.load_data(table=(str(file), ",", True))
        pyro.execute(error=0, max_lhs=premises, threads=1)
        return [({coded.columns[i] for i in fd.lhs_indices}, coded.columns[fd.rhs_index]) for fd in pyro.get_fds()]

    ours_seconds, found = best_of(5, lambda: find_equalities(exact_search(file, premises), "t"))
    their_seconds, oracle = best_of(5, theirs)
    assert _sides(found) <= {(frozenset(given), then) for given, then in oracle}, "a rule that Pyro did not find"
    # With the test against chance switched off, the two must agree in full.
    with (
        mock.patch.object(equalities, "LEAST_SURPRISE", 0),
        mock.patch.object(Search, "accepts", lambda _, m, b: not m.violations),
    ):
        every = find_equalities(exact_search(file, premises), "t")
    assert _sides(every) == {(frozenset(given), then) for given, then in oracle}, "the exact rules differ from Pyro's"
    return _row(f"Pyro, {premises} premises", their_seconds, ours_seconds, len(oracle), len(found))


def _sides(found: list[Found]) -> set[tuple[frozenset[str], str]]:
    return {(frozenset(c.left.name for c in item.dependency.given), item.about.name) for item in found}


def versus_split(diamonds: pl.DataFrame, scratch: Path) -> dict[str, object]:
    table, file = diamonds.select(DISTANCE_COLUMNS).sample(2_000, seed=0), scratch / "diamonds.csv"
    table.write_csv(file)
    ours_seconds, found = best_of(3, lambda: find_similarities(exact_search(file, table.width - 1), "t"))
    search = exact_search(file, 1)
    steps = [
        ladder.steps for ladder in ladders(search, terms_at(search.schema, search.profile, "t"), sample(2_000, 2_000))
    ]
    limits = [[f"[0;{t:g}]" for _, t in own] + ["----"] * (max(map(len, steps)) - len(own)) for own in steps]
    pl.DataFrame(dict(zip(table.columns, limits, strict=True))).write_csv(scratch / "limits.csv")

    def theirs() -> list[object]:
        split = desbordante.dd.algorithms.Split()
        split.load_data(table=(str(file), ",", True))
        split.execute(difference_table=(str(scratch / "limits.csv"), ",", True))
        return split.get_dds()

    their_seconds, their_rules = best_of(1, theirs)
    return _row("Split, 6 premises", their_seconds, ours_seconds, len(their_rules), len(found))


def _row(name: str, theirs: float, ours: float, their_rules: int, our_rules: int) -> dict[str, object]:
    return {
        "peer": name,
        "its s": theirs,
        "our s": ours,
        "speed-up": theirs / ours,
        "its rules": their_rules,
        "ours": our_rules,
    }


def growth(diamonds: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for size in (5_400, 54_000, 540_000):
        table = diamonds.sample(size, with_replacement=size > len(diamonds), seed=0)
        graph, traced = frozen({"t": table}), frozen({"t": table})
        seconds, _ = best_of(1, lambda graph=graph: mine_rules(graph, []))
        tracemalloc.start()
        mine_rules(traced, [])
        rows.append({"rows": size, "seconds": seconds, "peak MB of arrays": tracemalloc.get_traced_memory()[1] / 2**20})
        tracemalloc.stop()
    return pl.DataFrame(rows)


def main() -> None:
    folder = parser(__doc__).parse_args().folder
    [adult], [diamonds] = (tables(name, folder).values() for name in ("adult_full", "dini_diamonds"))
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            *(versus_pyro(adult, premises, Path(scratch)) for premises in (3, 4)),
            versus_split(diamonds, Path(scratch)),
        ]
    show("Beside Desbordante", pl.DataFrame(rows))
    show("The whole miner, at its default settings", growth(diamonds[:, 1:]))


if __name__ == "__main__":
    main()
