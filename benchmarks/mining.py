"""The miner beside Desbordante, on one thread each, and how its cost grows with the rows.

    pip install desbordante      AGPL, so it is no dependency of graphmend
    python -m benchmarks.mining

Each side starts from a table in memory, and looks for exact rules of the same kind and size.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import desbordante
import numpy as np
import polars as pl

from benchmarks.common import frozen, parser, show, tables
from graphmend.rule_miner.search.context import MiningOptions, Search
from graphmend.rule_miner.search.equalities import find_equalities
from graphmend.rule_miner.search.similarities import predicates, search_ladders
from graphmend.rule_miner.terms import terms_at
from graphmend.services import stages

DISTANCE_COLUMNS = ["x", "y", "z", "carat", "price"]
LEAST_REPEATS = 150


def best_of(runs: int, work: Callable[[], object]) -> tuple[float, object]:
    times = []
    for _ in range(runs):
        start, result = time.perf_counter(), work()
        times.append(time.perf_counter() - start)
    return min(times), result


def exact_search(table: pl.DataFrame, premises: int) -> Search:
    graph = frozen({"t": table})
    options = MiningOptions(least_share=1, most_premises=premises, budget=1e6)
    return Search(graph.graph, graph.profile, [], options=options)


def versus_pyro(adult: pl.DataFrame, premises: int, scratch: Path) -> dict[str, object]:
    coded = adult.select(pl.all().cast(pl.String).fill_null("?").rank("dense").cast(pl.Int64))
    coded.write_csv(scratch / "adult.csv")

    def theirs() -> tuple[float, list[tuple[set[str], str]]]:
        pyro = desbordante.fd.algorithms.Pyro()
        pyro.load_data(table=(str(scratch / "adult.csv"), ",", True))
        seconds, _ = best_of(1, lambda: pyro.execute(error=0, max_lhs=premises, threads=1))
        return seconds, [
            ({coded.columns[i] for i in fd.lhs_indices}, coded.columns[fd.rhs_index]) for fd in pyro.get_fds()
        ]

    search = exact_search(coded, premises)
    ours_seconds, found = best_of(3, lambda: find_equalities(search, "t"))
    their_seconds, oracle = min((theirs() for _ in range(3)), key=lambda run: run[0])
    ours = [({c.left.name for c in item.dependency.given}, item.dependency.then.left.name) for item in found]
    assert all(rule in oracle for rule in ours), "graphmend found a rule that Pyro did not"
    # A premise on which hardly any rows agree implies anything, and graphmend leaves it out on purpose.
    missed = [rule for rule in oracle if rule not in ours and len(coded) - coded.n_unique([*rule[0]]) >= LEAST_REPEATS]
    print("Left out, though supported:", [(rule, len(coded) - coded.n_unique([*rule[0]])) for rule in missed])
    return _row(f"Pyro, Adult, up to {premises} premises", their_seconds, ours_seconds, len(oracle), len(ours))


def versus_split(diamonds: pl.DataFrame, scratch: Path) -> dict[str, object]:
    table = diamonds.select(DISTANCE_COLUMNS).sample(2_000, seed=0)
    search, rows = exact_search(table, table.width - 1), np.arange(len(table))

    def ours() -> tuple[list[list[float]], int]:
        ladders = [predicates(search, (term,), rows) for term in terms_at(search.schema, search.profile, "t")]
        return [[p.threshold for p in ladder] for ladder in ladders], len(list(search_ladders(search, ladders, rows)))

    ours_seconds, (thresholds, found) = best_of(3, ours)
    depth = max(map(len, thresholds))
    limits = [[f"[0;{t:g}]" for t in ladder] + ["----"] * (depth - len(ladder)) for ladder in thresholds]
    pl.DataFrame(dict(zip(table.columns, limits, strict=True))).write_csv(scratch / "limits.csv")
    table.write_csv(scratch / "diamonds.csv")
    split = desbordante.dd.algorithms.Split()
    split.load_data(table=(str(scratch / "diamonds.csv"), ",", True))
    their_seconds, _ = best_of(1, lambda: split.execute(difference_table=(str(scratch / "limits.csv"), ",", True)))
    return _row("Split, 2,000 diamonds, the same thresholds", their_seconds, ours_seconds, len(split.get_dds()), found)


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
        seconds, _ = best_of(1, lambda graph=graph: stages.mine(graph, []))
        tracemalloc.start()
        stages.mine(traced, [])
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
