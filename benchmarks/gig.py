"""The GIG paper's protocol: 1% to 5% of the cells hidden at random, scored by precision, recall and F1.

    python -m benchmarks.gig [DATASET...] [--percent N]...

Tables are cut to their first 520 rows, about the paper's sizes. A value is right only if it is exact.
"""

from unittest import mock

import numpy as np
import polars as pl

from benchmarks.common import frozen, impute_with_peer, parser, proposed, show, tables
from graphmend.graph_schema.model.mechanisms import Mechanism
from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.gig import masks
from graphmend.imputer.proposers.evidence.groups import commonest
from graphmend.imputer.settings import Effort, Engine, Settings
from graphmend.services.evaluation import Experiment
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.jobs.rule_search import mine_rules

DATASETS = ["restaurant", "customer_shopping", "adult", "entity_resolution", "gds_airports", "wwc2019"]
ROWS = 520


def top_rule_only(trials, rulebook):
    """The paper's plain method: the transformer reads the one best rule that reaches the hole."""
    sources = [commonest(trials.field), *rulebook.rules(trials.field)[:1]]
    return masks.RuleMask(sources, [], (), None, np.full(len(sources), 1 / 2))


def counts(experiment: Experiment, decisions: pl.DataFrame) -> tuple[int, int]:
    """How many values are given, and how many of those are right."""
    pairs = [
        (proposed(experiment, decisions, f), experiment.whole.snapshot.values(f)[at])
        for f, at in experiment.hidden.items()
    ]
    return sum(values.count() for values, _ in pairs), sum((values == truth).sum() for values, truth in pairs)


def peer_counts(experiment: Experiment, name: str) -> tuple[int, int]:
    right = 0
    for label, table in experiment.whole.snapshot.schema.tables.items():
        fields = [Field(label, column) for column in table.properties]
        truth = np.column_stack([experiment.whole.graph.column(field).codes for field in fields]).astype(float)
        known = np.column_stack([experiment.punched.graph.column(field).known for field in fields])
        filled = impute_with_peer(name, np.where(known, truth, np.nan), list(range(len(fields))))
        right += ((filled == truth) & ~known).sum()
    return sum(map(len, experiment.hidden.values())), int(right)


def trial(experiment: Experiment) -> dict[str, tuple[int, int]]:
    rules, settings = mine_rules(experiment.punched, []).rules, Settings(engine=Engine.GIG, effort=Effort.FAST)
    gig = fill_holes(experiment.punched, rules, settings).decisions
    with mock.patch.object(masks.RuleMask, "fit", top_rule_only):
        plain = fill_holes(experiment.punched, rules, settings).decisions
    plain = plain.with_columns(pl.when(pl.col("rule").is_not_null()).then("value"))  # no rule, no value
    applied = gig.with_columns(pl.when(pl.col("status") == "applied").then("value"))
    ours = {"top-1, as published": plain, "GIG, applied values": applied, "GIG, every value": gig}
    return {peer: peer_counts(experiment, peer) for peer in ("mode", "missforest")} | {
        name: counts(experiment, found) for name, found in ours.items()
    }


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("datasets", nargs="*", default=DATASETS)
    arguments.add_argument("--percent", type=int, action="append", help="of the cells to hide, in place of 1 to 5")
    options, rows = arguments.parse_args(), []
    for dataset in options.datasets:
        whole = frozen({label: frame.head(ROWS) for label, frame in tables(dataset, options.folder).items()})
        for percent in options.percent or range(1, 6):
            experiment = Experiment.of(whole, Mechanism.MCAR, percent / 100, seed=percent)
            hidden = sum(map(len, experiment.hidden.values()))
            for method, (given, right) in trial(experiment).items():
                scores = {
                    "precision": right / max(given, 1),
                    "recall": right / hidden,
                    "F1": 2 * right / (given + hidden),
                }
                rows.append({"dataset": dataset, "missing %": str(percent), "method": method, **scores})
    results = pl.DataFrame(rows)
    show("Means", results.group_by("method", maintain_order=True).agg(pl.mean("precision", "recall", "F1")))
    for name in ("dataset", "missing %"):
        show(f"F1 by {name}", results.pivot(name, index="method", values="F1", aggregate_function="mean"))


if __name__ == "__main__":
    main()
