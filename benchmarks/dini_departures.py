"""What each departure from the DINI paper is worth: it is taken back, one at a time, and the surrogate trained again.

python -m benchmarks.dini_departures [DATASET...]

10% of the cells are hidden at random, and the paper's outputs are named. The figures are those of the surrogate alone,
after inversion, on the cells that a run hides from it. They are geometric means over columns and tables, as a multiple
of the figure with every departure in place. The error is the geometric mean of RMSE and MAE. The width is that of
intervals in proportion to the surrogate's spread that hold 90% of the cells.
"""

import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from benchmarks.common import frozen, parser, show
from benchmarks.dini import OUTPUTS, load
from graphmend.graph_schema.model.mechanisms import Mechanism
from graphmend.imputer.dini import engine, inversion, surrogate, training
from graphmend.imputer.dini.surrogate import Prediction, Rows, Surrogate
from graphmend.imputer.questions.holes import HoleQuestion
from graphmend.imputer.settings import Settings
from graphmend.services.evaluation import Experiment

DROPOUT, DROPOUT_PASSES = 0.05, 5
PAPER_STEPS, PAPER_RATE = 30, 0.2


class TwoWays(Surrogate):
    """Outputs are predicted from inputs alone, and inputs from outputs alone."""

    def forward(self, rows: Rows, visible: Tensor, members: slice = slice(None)) -> Prediction:
        ahead, back = (Surrogate.forward(self, rows, visible * of, members) for of in (1 - self.outputs, self.outputs))
        mean, spread = (torch.where(self.outputs > 0, *pair) for pair in zip(ahead[:2], back[:2], strict=True))
        return Prediction(mean, spread, back.states)


class NoBins(Surrogate):
    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self.slopes.zero_()


class NoLinearPath(Surrogate):
    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self.skip.register_forward_hook(lambda _layer, _inputs, result: 0 * result)


class MonteCarloDropout(Surrogate):
    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self.last.register_forward_pre_hook(lambda _, given: (nn.functional.dropout(given[0], DROPOUT), given[1]))

    def forward(self, rows: Rows, visible: Tensor, members: slice = slice(None)) -> Prediction:
        guess = super().forward(rows, visible, members)
        if torch.is_grad_enabled():
            return guess
        means = torch.stack([Surrogate.forward(self, rows, visible, members).mean for _ in range(DROPOUT_PASSES)])
        return Prediction(means.mean(dim=0), means.std(dim=0) + surrogate.LEAST_SPREAD, guess.states)


def inverted_in_each_turn(network: Surrogate, rows: Rows, imputed=training._imputed) -> tuple[Tensor, Tensor]:
    values, spreads = imputed(network, rows)
    return values + inversion.invert(network, rows, slice(None)), spreads


def from_zero_without_prior(network: Surrogate, rows: Rows, members: slice) -> Tensor:
    """Zero is the column's median here."""
    values, everything = rows.numbers.clone().requires_grad_(), torch.ones_like(rows.known)
    optimiser = torch.optim.Rprop([values], PAPER_RATE, step_sizes=(1e-4, 1))
    for _ in range(PAPER_STEPS):
        moved, sides = rows._replace(numbers=values), (network.outputs, 1 - network.outputs)
        loss = sum(inversion.misfit(network, moved, everything, side, members).sum() for side in sides)
        values.grad = torch.autograd.grad(loss, values)[0] * (1 - rows.known)
        optimiser.step()
    with torch.no_grad():
        return values - network(rows, rows.known, members).mean


TAKEN_BACK = {
    "nothing": [],
    "a forward and a backward model": [(engine, "Surrogate", TwoWays)],
    "no quantile bins": [(engine, "Surrogate", NoBins)],
    "no linear path": [(engine, "Surrogate", NoLinearPath)],
    "no gates": [(surrogate, "_gated", lambda gates, _: nn.functional.silu(gates))],
    "errors are not scaled": [(training, "PRECISION_POWER", 0)],
    "no turns": [(training, "_filled", lambda rows, _: rows)],
    "inversion in each turn": [(training, "_imputed", inverted_in_each_turn)],
    "the last weights": [(training, "_hidden_error", lambda _: 0)],
    "from zero, with no prior": [(engine, "invert", from_zero_without_prior)],
    "no inversion": [(inversion, "MOST_STEPS", 0)],
    "MC dropout": [(engine, "Surrogate", MonteCarloDropout)],
}


def figures(name: str, folder: Path | None, rows: int, chosen: list[str]) -> list[dict[str, object]]:
    table = load(name, folder).head(rows)
    experiment = Experiment.of(frozen({"t": table}), Mechanism.MCAR, 0.1, seed=0, columns=tuple(table.columns))
    context = experiment.punched.context([], Settings(outputs=tuple(table.columns[-OUTPUTS[name] :])))
    amounts = [of for of in experiment.hidden if context.profile[of].kind.is_quantity]
    trials = [HoleQuestion(context, of).trials() for of in amounts if context.profile[of].distinct > 1]
    spreads, answers, found = [], engine._answers, []

    def noting_spreads(network: Surrogate, rows: Rows, place: int, inverting: int):
        with torch.no_grad():
            spreads.append(network(rows, rows.known, slice(len(rows.known))).spread[..., place])
        return answers(network, rows, place, inverting)

    for change in chosen:
        spreads.clear()
        start = time.process_time()
        with ExitStack() as stack:
            for replaced in [(engine, "_answers", noting_spreads), *TAKEN_BACK[change]]:
                stack.enter_context(patch.object(*replaced))
            _, held_out = engine.DiniProposer(context).fit(trials)
        seconds = time.process_time() - start
        for own, proposals, of_rounds in zip(trials, held_out, spreads, strict=True):
            errors = np.abs(proposals.estimates["dini inverted"].to_numpy() - own.truth.numbers)
            spread = np.concatenate([of[: len(view.cells)] for of, view in zip(of_rounds, own.views, strict=True)])
            error, width = np.sqrt(np.sqrt(np.mean(errors**2)) * errors.mean()), np.quantile(errors / spread, 0.9)
            measured = {"error": error, "width": width * spread.mean(), "time": seconds}
            found.append({"taken back": change, "table": name, **measured})
    return found


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("datasets", nargs="*", default=["diabetes", "diamonds", "energy", "yacht"])
    arguments.add_argument("--rows", type=int, default=1_000, help="of each table")
    arguments.add_argument("--only", action="append", choices=list(TAKEN_BACK), help="take back only this")
    options = arguments.parse_args()
    chosen = ["nothing", *options.only] if options.only else list(TAKEN_BACK)
    found = pl.DataFrame(
        [row for name in options.datasets for row in figures(name, options.folder, options.rows, chosen)]
    )
    both = pl.col("error", "width", "time")
    found = found.group_by("taken back", "table", maintain_order=True).agg(both.log().mean())
    found = found.with_columns((both - both.first()).over("table"))
    show("Error, by table", found.with_columns(both.exp()).pivot("table", index="taken back", values="error"))
    show("All tables", found.group_by("taken back", maintain_order=True).agg(both.mean().exp()))


if __name__ == "__main__":
    main()
