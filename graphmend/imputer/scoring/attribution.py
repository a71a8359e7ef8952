"""Saying where each chosen value came from: its method, its rule, and the records that counted most."""

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.decision import DONOR, Method
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions, Snapshot
from graphmend.graph_schema.phrases import plain_number, with_and
from graphmend.imputer.scoring.blend import Estimate
from graphmend.imputer.scoring.candidates import MAJORITY
from graphmend.imputer.scoring.picks import Picks
from graphmend.imputer.trials.measures import Measured

MOST_DONORS, MOST_ALTERNATIVES = 3, 3
"""They are stored with each value, and a reviewer reads no more."""
LEAST_ALTERNATIVE = 0.02
"""A less likely value is not worth a reviewer's look."""
TRUSTED = 0.5
"""A voter explains a value only if it is more likely right than wrong."""
LAST_RESORT = 1e-3
"""The weight of a voter that only explains: nearly any real evidence goes before it."""
LEAST_NAMED_WEIGHT = 0.05
"""An estimator with less of the blend is left out of the explanation."""
ESTIMATED_FROM = {
    "linear": "the column's trend with the others",
    "trees": "patterns in the other columns",
    "kernel": "the rows with the most similar numbers",
    Method.DINI.value: "a neural network (DINI)",
}
"""By the first word of an estimator's name."""


def attribute(picks: Picks, reliability: Floats, measured: Measured) -> pl.DataFrame:
    """`method`, `rule`, `source`, `source_rule` and `donors` for each chosen candidate. They are null for -1."""
    candidates, voters, chosen, estimate = picks.candidates, picks.candidates.voters, picks.chosen, picks.estimate
    has_value = np.flatnonzero(chosen >= 0)
    rows = chosen[has_value]
    counts, totals = candidates.counts[rows], candidates.totals[candidates.cells[rows]]
    weight, agrees = candidates.shares[rows] * reliability, counts > MAJORITY * totals
    # A rule that names the value explains it better than a tendency that names it too.
    weight += agrees * np.array([voter.rule is not None for voter in voters], bool) * (reliability > TRUSTED)
    # Where a network's value has nothing else behind it, the rule that the network read is its explanation.
    explains = np.array([voter.only_explains for voter in voters], bool)
    weight = np.where(
        explains,
        (counts > 0) * LAST_RESORT,
        weight * ~np.array([voter.is_model and explains.any() for voter in voters], bool),
    )
    ranked = np.argsort(-weight, axis=1, kind="stable")
    main = ranked[:, 0] if voters else np.zeros(len(rows), np.int64)
    described = [(voter.method.value, voter.rule, voter.name, voter.dependency) for voter in voters]
    if estimate:
        main = np.where(candidates.is_estimate[rows] & (weight.max(axis=1, initial=0) < TRUSTED), len(voters), main)
        described.append(_estimate_description(estimate, measured))
    frame = pl.DataFrame(
        described, schema=dict.fromkeys(["method", "rule", "source", "source_rule"], pl.String), orient="row"
    )[main]
    counts_rows = np.array([*(voter.counts_rows for voter in voters), False])[main]
    at = np.flatnonzero(counts_rows)
    frame = _with_tallies(frame, at, counts[at, main[at]], totals[at, main[at]])
    best = ranked[:, :MOST_DONORS]
    donors = np.where(
        (np.take_along_axis(counts, best, 1) > 0) & (main < len(voters))[:, None],
        np.take_along_axis(candidates.donors[rows], best, 1),
        -1,
    )
    labels = np.array([voter.donor_label for voter in voters])[best]
    frame = frame.with_columns(donors=donor_lists(candidates.asked.context.graph.snapshot, labels, donors))
    places = np.full(len(chosen), len(frame))
    places[has_value] = np.arange(len(frame))
    return frame.vstack(frame.clear(1))[places]


def alternatives(picks: Picks) -> pl.Series:
    """For each hole, the likeliest candidates after the chosen one, each a `value` as text and its `chance`."""
    candidates, chances = picks.candidates, picks.chances
    rows = np.setdiff1d(np.flatnonzero(chances >= LEAST_ALTERNATIVE), picks.chosen)
    rows = rows[np.lexsort((-chances[rows], candidates.cells[rows]))]
    values = to_text(candidates.values.take(rows).series())
    found = pl.DataFrame({"cell": candidates.cells[rows], "value": values, "chance": chances[rows]})
    return _by_cell(found.group_by("cell").agg(pl.struct("value", "chance").head(MOST_ALTERNATIVES)), len(picks.chosen))


def _by_cell(lists: pl.DataFrame, cells: int) -> pl.Series:
    return pl.DataFrame({"cell": np.arange(cells)}).join(lists, on="cell", how="left", maintain_order="left")[:, 1]


def donor_lists(snapshot: Snapshot, labels: Positions, positions: Positions) -> pl.Series:
    """For each row of the two tables, its distinct donors. A position of -1 is none."""
    found = [pl.DataFrame(schema={"cell": pl.Int64, "place": pl.Int64, **DONOR.to_schema()})]
    for label in map(str, np.unique(labels[positions >= 0])):
        cells, places = np.nonzero((labels == label) & (positions >= 0))
        keys = snapshot.values(Field(label, snapshot.schema.tables[label].identity))
        at = positions[cells, places]
        found.append(
            pl.DataFrame(
                {
                    "cell": cells,
                    "place": places,
                    "label": label,
                    "row": snapshot.rows(label)[at],
                    "key": to_text(keys.gather(at)),
                }
            )
        )
    donors = pl.concat(found).sort("cell", "place").unique(["cell", "label", "row"], keep="first", maintain_order=True)
    return _by_cell(donors.group_by("cell").agg(donors=pl.struct("label", "row", "key")), len(positions))


def _with_tallies(frame: pl.DataFrame, at: Positions, counts: Floats, totals: Floats) -> pl.DataFrame:
    """Say in the `source` of these lines how many rows have the value, of how many."""
    is_told = (counts > 0) & (counts % 1 == 0) & (totals % 1 == 0)
    told = frame[at[is_told]].with_columns(count=counts[is_told].astype(int), total=totals[is_told].astype(int))
    is_all = pl.col("count") == pl.col("total")
    every = pl.when(total=2).then(pl.lit("both")).otherwise(pl.format("all {}", "total"))
    share = pl.when(is_all).then(every).otherwise(pl.format("{} of the {}", "count", "total"))
    rows = pl.when(pl.col("source_rule").is_null()).then("source").otherwise("rows that match, by " + pl.col("source"))
    one = pl.col("source").str.replace("^rows ", "the one other row ")
    sources = told.select(pl.when(total=1).then(one).otherwise(pl.format("{} {}", share, rows))).to_series()
    return frame.with_columns(frame["source"].scatter(at[is_told], sources))


def _estimate_description(estimate: Estimate, measured: Measured) -> tuple[str, None, str, None]:
    by_weight = sorted(estimate.weights, key=lambda name: -estimate.weights[name])
    named = [name.split()[0] for name in by_weight if estimate.weights[name] >= LEAST_NAMED_WEIGHT]
    neural = [name == Method.DINI for name in named]
    method = Method.DINI if all(neural) else Method.BLEND if any(neural) else Method.MODEL
    source = f"an estimate based on {with_and(list(dict.fromkeys(ESTIMATED_FROM[name] for name in named)))}"
    if measured.error is not None:
        source += (
            f". Tried on known cells of this column, graphmend was off by {plain_number(measured.error, 3)} on average"
        )
    return method.value, None, source, None
