"""DINI on one label. Each member of the ensemble lacks one round of hidden cells, and is asked about those.

Tuli and Jha, "DINI: data imputation using neural inversion for edge applications", Scientific Reports 12, 2022.
docs/engines.md says where this differs from it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from msgspec import Struct
from torch import Tensor

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.dini.inversion import invert, weighed
from graphmend.imputer.dini.surrogate import Rows, Surrogate
from graphmend.imputer.dini.table import NumericTable
from graphmend.imputer.dini.training import MOST_ROWS, train
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import load_weights, seeded
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.proposers.seating import Seating, seated
from graphmend.imputer.settings import Body
from graphmend.imputer.trials.hole_shape import HoleShape
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes

MOST_ANSWERS, LEAST_MEMBERS = 4_000, 2
"""Few holes get the mean of all members. Many get that of fewer."""
INVERTING_SHARE = 3
"""One in this many of those members follows the gradients too, which costs many passes."""
LEAST_CHANCE = 0.01
"""A less likely class gets no vote."""
BY_THE_ROW = Voter("a neural network (DINI) that fits the value to the rest of the row", Method.DINI, is_model=True)
BY_THE_GRID = Voter(
    "a neural network (DINI) that tries the combinations that no other row has", Method.DINI, is_model=True
)


class DiniModel(Struct, frozen=True):
    """Of one label."""

    table: NumericTable
    run_lengths: list[Array]
    """`HoleShape.lengths`, for each property that it was fitted for."""
    fixed_inputs: int
    members: int
    body: Body
    weights: dict[str, Array]


class _Answers(NamedTuple):
    """For one property. shape: (members, cells), and then classes for `chances`"""

    forward: Tensor
    moved: Tensor
    """By inversion."""
    chances: Tensor


class DiniProposer:
    model_type = DiniModel

    def __init__(self, context: Context) -> None:
        self._context = context

    def fit(self, trials: Sequence[Trials]) -> tuple[DiniModel, list[Proposals]]:
        context, first = self._context, trials[0]
        table, body = NumericTable.of(context, [own.field for own in trials]), context.settings.surrogate
        graphs = [context.graph] * max(len(own.views) for own in trials)
        for own in trials:
            for member, withheld in enumerate(own.withheld):
                graphs[member] = graphs[member].hiding(own.field, withheld)
        chosen = sample(context.graph.size(first.field.label), MOST_ROWS)
        with seeded(self._seed(first.field)) as device:
            rows, whole = (
                self._rows(table, first.field, first.shape, [(graph, chosen) for graph in of], device)
                for of in (graphs, [context.graph])
            )
            surrogate = Surrogate(table, rows.fixed.shape[2], len(graphs), body).to(device)
            weights = train(surrogate, rows, whole, 1 - whole.known[0], context.settings.training_effort)
            load_weights(surrogate, weights)
            held_out = [self._held_out(surrogate, table, own) for own in trials]
        lengths = [own.shape.lengths for own in trials]
        return DiniModel(table, lengths, rows.fixed.shape[2], len(graphs), body, weights), held_out

    def propose(self, model: DiniModel, view: View) -> Proposals:
        table, place = model.table, model.table.place(view.field)
        shape = HoleShape(model.run_lengths[place], {})
        members = min(model.members, max(LEAST_MEMBERS, MOST_ANSWERS // (len(view.cells) + 1)))
        with seeded(self._seed(view.field)) as device:
            surrogate = Surrogate(table, model.fixed_inputs, model.members, model.body).to(device)
            load_weights(surrogate, model.weights)
            rows = self._rows(table, view.field, shape, [(seated(view, table.grid), view.cells)], device)
            answers = [
                _answers(surrogate, part.for_each(members), place, members // INVERTING_SHARE or 1)
                for part in rows.batches()
            ]
            seats = self._seats(surrogate, table, shape, view, slice(members))
            return self._proposals(table, view.field, answers, seats)

    def _held_out(self, surrogate: Surrogate, table: NumericTable, trials: Trials) -> Proposals:
        """All the rounds at once, each with its own member. Short rounds are padded."""
        views, longest = trials.views, max(len(view.cells) for view in trials.views)
        padded = [(seated(view, table.grid), np.resize(view.cells, longest)) for view in views]
        rows = self._rows(table, trials.field, trials.shape, padded, surrogate.outputs.device)
        together, answers, seats = _answers(surrogate, rows, table.place(trials.field), len(views)), [], []
        for member, view in enumerate(views):
            own = slice(member, member + 1)
            answers.append(_Answers(*(tensor[own, : len(view.cells)] for tensor in together)))
            seats += self._seats(surrogate, table, trials.shape, view, own)
        return self._proposals(table, trials.field, answers, seats)

    def _seats(
        self, surrogate: Surrogate, table: NumericTable, shape: HoleShape, view: View, members: slice
    ) -> list[Votes]:
        """There are none unless the property is part of a grid."""
        if not any(view.field in axis for axis in table.grid):
            return []
        every_row = np.arange(view.graph.size(view.field.label))
        rows = self._rows(table, view.field, shape, [(view.graph, every_row)], surrogate.outputs.device)
        rows = rows.for_each(len(range(surrogate.members)[members]))
        votes = weighed(surrogate, table.fields, Seating.of(view.graph, table.grid), rows, members).votes(view)
        return [votes._replace(cells=votes.cells + view.first)]

    def _seed(self, field: Field) -> int:
        return int(self._context.random(field, "dini").integers(2**31))

    def _rows(
        self,
        table: NumericTable,
        field: Field,
        shape: HoleShape,
        members: list[tuple[EncodedGraph, Positions]],
        device: torch.device,
    ) -> Rows:
        blocks = shape.blocks_for_models(self._context, field).of_row
        return Rows.of((table.read(self._context, blocks, graph, rows) for graph, rows in members), device)

    def _proposals(self, table: NumericTable, field: Field, answers: list[_Answers], seats: list[Votes]) -> Proposals:
        variable, described = table.variables[table.place(field)], self._context.profile[field]
        forward, moved, chances = (
            torch.cat([part.mean(dim=0) for part in parts]).double().nan_to_num().cpu().numpy()
            for parts in zip(*answers, strict=True)
        )
        estimates, votes = {}, [(BY_THE_GRID, seats)] if seats else []
        if (scale := variable.feature.scale) and (described.kind.is_quantity or not variable.classes):
            estimates = {"dini": scale.from_model(forward), "dini inverted": scale.from_model(forward + moved)}
        if variable.classes:
            cells, classes = np.nonzero(chances > LEAST_CHANCE)
            values = Column.of(described.type.from_text(pl.Series(variable.classes))).take(classes)
            votes.append((BY_THE_ROW, [Votes.of_chances(cells, values, chances[cells, classes])]))
        return Proposals.of(described.type, votes, estimates)


def _answers(surrogate: Surrogate, rows: Rows, place: int, inverting: int) -> _Answers:
    """The first members answer, one for each table of `rows`. The first `inverting` of them follow the gradients."""
    members = slice(len(rows.known))
    with torch.no_grad():
        guess = surrogate(rows, rows.known, members)
        chances = surrogate.chances(guess, place, members) if place in surrogate.choices else guess.mean[..., :0]
    moved = invert(surrogate, Rows(*(tensor[:inverting] for tensor in rows)), slice(inverting))
    return _Answers(guess.mean[..., place], moved[..., place], chances)
