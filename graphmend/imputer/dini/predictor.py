"""DINI's second use: a surrogate that predicts outputs from rows with holes, and needs no other row to do it."""

import msgspec
import numpy as np
import polars as pl
import torch
from msgspec import Struct
from torch import Tensor

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.dini.surrogate import ROWS_AT_ONCE, Rows, Surrogate
from graphmend.imputer.dini.table import NumericTable
from graphmend.imputer.dini.training import train
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import load_weights, seeded
from graphmend.imputer.scoring.blend import COVERAGE
from graphmend.imputer.scoring.calibration import Calibration
from graphmend.imputer.settings import Body

MEMBERS = 5
"""Each lacks the outputs of one row in so many, on which its errors are measured."""
PATTERNS = 1_000
"""Of holes to train with. Most lack few inputs, and some lack all."""
BLANKED = (0.0, 0.15, 0.5, 0.85)
"""Errors are measured with each of these shares of the inputs blanked."""
GRADES = (0.0, 1 / 3, 2 / 3)
"""Rows are graded by the share of the inputs that they lack, and each grade has an interval of its own."""
LEAST_TRIALS = 30
"""A grade with fewer takes the errors of all."""


class Predictor(Struct, frozen=True):
    table: NumericTable
    """Its first variables are the outputs."""
    body: Body
    weights: dict[str, Array]
    doubts: list[Array | None]
    """For a number: how many spreads the ends of its interval lie from it. shape: (grades, 2)"""
    calibrations: list[Calibration | None]
    """For a category."""

    @classmethod
    def fit(cls, context: Context, outputs: list[Field]) -> "Predictor":
        table, settings = NumericTable.of(context, outputs), context.settings
        is_output = [field in outputs for field in table.fields]
        table = msgspec.structs.replace(table, parents=[], around=[], outputs=is_output, grid=())
        size = context.graph.size(outputs[0].label)
        with seeded(int(context.random(outputs[0], "surrogate").integers(2**31))) as device:
            whole = Rows.of([table.read_own(context.graph, np.arange(size))], device)
            surrogate = Surrogate(table, whole.fixed.shape[2], MEMBERS, settings.surrogate).to(device)
            # Each member gets its share of the rows that have an output, however rare those are.
            order = (torch.rand(size, device=device) + whole.known[0] @ surrogate.outputs).argsort()
            member_of = order.argsort() % MEMBERS
            is_lacking = (member_of == torch.arange(MEMBERS, device=device)[:, None])[..., None] * surrogate.outputs
            rows = whole.for_each(MEMBERS)._replace(known=whole.known * (1 - is_lacking))
            shares = torch.rand(PATTERNS, 1, device=device) ** 2
            patterns = torch.maximum(surrogate.outputs, torch.rand(PATTERNS, len(is_output), device=device) < shares)
            weights = train(surrogate, rows, whole, patterns, settings.training_effort)
            load_weights(surrogate, weights)
            measured = [
                _measure(surrogate, whole, member_of, place, context.profile[field].kind.is_quantity)
                for place, field in enumerate(outputs)
            ]
        doubts, calibrations = map(list, zip(*measured, strict=True))
        return cls(table, settings.surrogate, weights, doubts, calibrations)

    def predict(self, graph: EncodedGraph) -> list[pl.DataFrame]:
        """For each output and row: `value` with `low` and `high`, or a category's text with its `confidence`."""
        size = graph.size(self.table.fields[0].label)
        with seeded(0) as device, torch.no_grad():
            surrogate = Surrogate(self.table, 1, MEMBERS, self.body).to(device)
            load_weights(surrogate, self.weights)
            parts = [
                self._predict(surrogate, Rows.of([self.table.read_own(graph, rows)], device))
                for rows in np.array_split(np.arange(size), size // ROWS_AT_ONCE + 1)
            ]
        return [pl.concat(frames) for frames in zip(*parts, strict=True)]

    def _predict(self, surrogate: Surrogate, rows: Rows) -> list[pl.DataFrame]:
        visible = rows.known * (1 - surrogate.outputs)
        guess, frames = surrogate(rows.for_each(MEMBERS), visible.expand(MEMBERS, -1, -1)), []
        mean = guess.mean.mean(dim=0)
        # The members disagree where a row is unlike those that they learned from.
        spread = torch.maximum(guess.spread.mean(dim=0), (guess.mean - mean).square().mean(dim=0).sqrt())
        for place, (doubt, calibration) in enumerate(zip(self.doubts, self.calibrations, strict=True)):
            variable = self.table.variables[place]
            if calibration:
                chances = _plain(surrogate.chances(guess, place).mean(dim=0))
                value = pl.Series(variable.classes).gather(chances.argmax(axis=1))
                frames.append(pl.DataFrame({"value": value, "confidence": calibration.confidence(chances.max(axis=1))}))
                continue
            assert doubt is not None
            assert variable.feature.scale
            low, high = doubt[_grades(visible[0], surrogate.outputs)].T * _plain(spread[:, place])
            ends = {"value": 0, "low": np.minimum(low, 0), "high": np.maximum(high, 0)}
            unscaled = variable.feature.scale.from_model
            frames.append(pl.DataFrame({name: unscaled(_plain(mean[:, place]) + end) for name, end in ends.items()}))
        return frames


def _measure(
    surrogate: Surrogate, whole: Rows, member_of: Tensor, place: int, is_quantity: bool
) -> tuple[Array | None, Calibration | None]:
    """Ask each member for the outputs that it lacked, with more and more inputs blanked: split conformal prediction."""
    is_choice, errors, grades, chances, right = not is_quantity and place in surrogate.choices, [], [], [], []
    for member in range(MEMBERS):
        own = slice(member, member + 1)
        rows = whole.take(torch.nonzero((member_of == member) & (whole.known[0, :, place] > 0)).T)
        for share in BLANKED if rows.known.shape[1] else ():
            visible = rows.known * (1 - surrogate.outputs) * (torch.rand_like(rows.known) >= share)
            with torch.no_grad():
                guess = surrogate(rows, visible, own)
                if is_choice:
                    chance, choice = surrogate.chances(guess, place, own)[0].max(dim=1)
                    chances.append(_plain(chance))
                    right.append(_plain(choice == rows.classes[0, :, place]) > 0)
            errors.append(_plain(((rows.numbers - guess.mean) / guess.spread)[0, :, place]))
            grades.append(_grades(visible[0], surrogate.outputs))
    if is_choice:
        return None, Calibration.fit(np.concatenate(chances), np.concatenate(right))
    every, grade_of = np.concatenate(errors), np.concatenate(grades)
    graded = (every[grade_of == grade] for grade in range(len(GRADES) + 1))
    tails = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
    return np.array(
        [np.quantile(of if len(of) >= LEAST_TRIALS else every, tails, method="weibull") for of in graded]
    ), None


def _grades(visible: Tensor, outputs: Tensor) -> Positions:
    return np.searchsorted(GRADES, _plain(1 - visible.sum(dim=1) / (1 - outputs).sum()))


def _plain(tensor: Tensor) -> Floats:
    return tensor.double().cpu().numpy()
