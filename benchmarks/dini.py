"""The DINI paper's experiments. Errors are the RMSE of the hidden cells, with each column scaled to [0, 1].

python -m benchmarks.dini mechanisms [DATASET...]    10% hidden by each of five mechanisms
python -m benchmarks.dini rates                      10% to 80% hidden
python -m benchmarks.dini surrogate                  40% of rows whole, 40% with holes, 20% to test on
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.common import frozen, impute_with_peer, parser, proposed, show, tables
from benchmarks.dini_published import impute_as_published
from graphmend import Surrogate
from graphmend.graph_schema.model.mechanisms import Mechanism
from graphmend.imputer.imputing import Imputing
from graphmend.imputer.settings import Effort, Engine, Settings
from graphmend.services.evaluation import Experiment

OUTPUTS = {"breast": 1, "diabetes": 7, "diamonds": 2, "energy": 2, "flights": 5, "yacht": 1}
WITH_CLASSES = ("breast", "flights")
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


def surrogate_trial(name: str, folder: Path | None) -> list[dict[str, object]]:
    """Half the rows to learn from lack 40% of their cells. The peer is boosted trees, which take holes as they are."""
    table, random = load(name, folder).cast(pl.Float64), np.random.default_rng(0)
    outputs, whole, train = table.columns[-OUTPUTS[name] :], int(0.4 * len(table)), int(0.8 * len(table))
    holed = table[:train].to_numpy(writable=True)
    holed[whole:][random.random(holed[whole:].shape) < 0.4] = np.nan
    model, inputs = Surrogate.fit(pl.DataFrame(holed, table.columns), outputs), table.width - len(outputs)
    peers = [
        HistGradientBoostingRegressor(min_samples_leaf=5).fit(holed[~np.isnan(of), :inputs], of[~np.isnan(of)])
        for of in holed[:, inputs:].T
    ]
    found, truth = [], table[train:, inputs:].to_numpy()
    for share in (0, 0.3):
        asked = table[train:, :inputs].to_numpy(writable=True)
        asked[random.random(asked.shape) < share] = np.nan
        predicted = model.predict(pl.DataFrame(asked, table.columns[:inputs]))
        ours, low, high = (predicted[[name + end for name in outputs]].to_numpy() for end in ("", "_low", "_high"))
        guesses = {"surrogate": ours, "boosted trees": np.column_stack([peer.predict(asked) for peer in peers])}
        errors = {by: np.sqrt((((of - truth) / np.ptp(truth, axis=0)) ** 2).mean()) for by, of in guesses.items()}
        found.append({"dataset": name, "blank": share, **errors, "held": ((low <= truth) & (truth <= high)).mean()})
    return found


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
        trials = [surrogate_trial(name, options.folder) for name in options.datasets if name not in WITH_CLASSES]
        show("RMSE of the outputs, and how often the 90% interval held", pl.concat(map(pl.DataFrame, trials)))


if __name__ == "__main__":
    main()
