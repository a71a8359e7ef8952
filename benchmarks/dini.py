"""The DINI paper's experiments. Errors are the RMSE of the hidden cells, with each column scaled to [0, 1].

python -m benchmarks.dini mechanisms [DATASET...]    10% hidden by each of five mechanisms
python -m benchmarks.dini rates                      10% to 80% hidden
python -m benchmarks.dini surrogate                  40% of rows whole, 40% with holes, 20% to test on
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression

from benchmarks.common import frozen, impute_with_peer, parser, proposed, show, tables
from benchmarks.dini_published import impute_as_published
from graphmend.graph_schema.model.mechanisms import Mechanism, hide
from graphmend.imputer.imputing import Imputing
from graphmend.imputer.settings import Effort, Engine, Settings
from graphmend.services.evaluation import Experiment
from graphmend.services.executors.local.scheduling import fill_holes
from graphmend.services.prepared_graph import PreparedGraph

OUTPUTS = {"breast": 1, "diabetes": 7, "diamonds": 2, "energy": 2, "flights": 5, "yacht": 1}
PEERS = ("mean", "knn", "mice", "missforest")


def load(name: str, folder: Path | None) -> pl.DataFrame:
    """The first 1,000 rows less the first column, as the authors read them; shuffled, so that order tells nothing."""
    [table] = tables(f"dini_{name}", folder).values()
    table = table[:1_000, 1:].sample(fraction=1, shuffle=True, seed=0)
    return table.rename({column: f"c{place}" for place, column in enumerate(table.columns)})


def errors(table: pl.DataFrame, outputs: int, mechanism: Mechanism, rate: float) -> dict[str, float]:
    experiment = Experiment.of(frozen({"t": table}), mechanism, rate, seed=0, columns=tuple(table.columns))
    truth = table.to_numpy().astype(float)
    least, span = truth.min(axis=0), np.maximum(np.ptp(truth, axis=0), 1e-9)
    holed = (experiment.punched.snapshot.frames["t"][:, 1:].to_numpy() - least) / span
    filled = {peer: impute_with_peer(peer, holed) for peer in PEERS} | {
        "as published": impute_as_published(holed, outputs)
    }

    imputing = Imputing(experiment.punched.context([], Settings(engine=Engine.DINI, effort=Effort.FAST)))
    proposals = dict(imputing.propose(Engine.DINI, "t"))
    decisions = imputing.decide(
        {field: imputing.choose(field, [found]) for field, found in proposals.items()}
    ).decisions
    for name in ("forward pass", "with inversion", "--engine dini"):
        filled[name] = filled["mean"].copy()
    for field, rows in experiment.hidden.items():
        place, chosen = table.columns.index(field.name), proposed(experiment, decisions, field)
        steps = [estimates.tail(len(rows)) for estimates in proposals[field].real.estimates] or [chosen, chosen]
        for name, values in zip(list(filled)[-3:], [*steps, chosen], strict=True):
            scaled = (values.cast(pl.Float64).to_numpy() - least[place]) / span[place]
            filled[name][rows, place] = np.where(np.isnan(scaled), filled["mean"][rows, place], scaled)
    return {
        name: float(np.sqrt(((guess - (truth - least) / span)[np.isnan(holed)] ** 2).mean()))
        for name, guess in filled.items()
    }


def mechanisms(names: list[str], folder: Path | None) -> None:
    rows = [
        {"dataset": name, "mechanism": mechanism.value, **errors(load(name, folder), OUTPUTS[name], mechanism, 0.1)}
        for name in names
        for mechanism in Mechanism
    ]
    show("Each trial", pl.DataFrame(rows))
    for name in ("dataset", "mechanism"):
        show(f"Means by {name}", pl.DataFrame(rows).group_by(name, maintain_order=True).agg(pl.col(pl.Float64).mean()))


def rates(folder: Path | None) -> None:
    table = load("energy", folder)
    rows = [
        {"missing %": percent, **errors(table, OUTPUTS["energy"], Mechanism.MCAR, percent / 100)}
        for percent in range(10, 90, 10)
    ]
    show("Energy, holes at random", pl.DataFrame(rows))


def surrogate_trial(seed: int) -> dict[str, float]:
    """Holes are in the inputs and in the class. Each peer fills them, and a classifier learns from the result."""
    wine = load_wine()
    order = np.random.default_rng(seed).permutation(len(wine.target))
    table = np.column_stack([(wine.data - wine.data.min(axis=0)) / np.ptp(wine.data, axis=0), wine.target / 2])[order]
    whole, train = int(0.4 * len(table)), int(0.8 * len(table))
    holed, wanted = table[:train].copy(), wine.target[order][train:]
    holed[whole:][hide(pl.DataFrame(holed[whole:]), Mechanism.MCAR, 0.5, np.random.default_rng(seed))] = np.nan
    filled = {"whole rows only": holed[:whole]} | {peer: impute_with_peer(peer, holed) for peer in PEERS}
    scores = {
        name: LogisticRegression(C=10).fit(rows[:, :-1], (2 * rows[:, -1]).round()).score(table[train:, :-1], wanted)
        for name, rows in filled.items()
    }

    def as_graph(rows: np.ndarray) -> PreparedGraph:
        frame = pl.DataFrame(rows[:, :-1].round(4)).with_columns(grape=pl.Series(2 * rows[:, -1])).fill_nan(None)
        return frozen({"t": frame.with_columns(pl.col("grape").cast(pl.Int64).cast(pl.String))})

    settings = Settings(engine=Engine.DINI, effort=Effort.FAST, outputs=("grape",))
    models = fill_holes(as_graph(holed), [], settings).models
    without_output = np.column_stack([table[train:, :-1], np.full(len(wanted), np.nan)])
    found = fill_holes(as_graph(np.vstack([holed, without_output])), [], settings, models=models).decisions
    predicted = found.filter(property="grape")["value"].tail(len(wanted))
    return scores | {"DINI's saved surrogate": float((predicted.cast(pl.Int64).to_numpy() == wanted).mean())}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("study", choices=["mechanisms", "rates", "surrogate"])
    arguments.add_argument("datasets", nargs="*", default=list(OUTPUTS))
    options = arguments.parse_intermixed_args()
    if options.study == "mechanisms":
        mechanisms(options.datasets, options.folder)
    elif options.study == "rates":
        rates(options.folder)
    else:
        show(
            "Accuracy on UCI Wine, the mean of five splits",
            pl.DataFrame([surrogate_trial(seed) for seed in range(5)]).mean(),
        )


if __name__ == "__main__":
    main()
