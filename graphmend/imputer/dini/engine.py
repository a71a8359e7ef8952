"""DINI on one label. Each member of the ensemble lacks one round of hidden cells, and is asked about those.

Tuli and Jha, "DINI: data imputation using neural inversion for edge applications", Scientific Reports 12, 2022.
docs/engines.md says where this differs from it.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import torch
from msgspec import Struct

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.dini.inversion import Filled, fill
from graphmend.imputer.dini.surrogate import Rows, Surrogate
from graphmend.imputer.dini.table import NumericTable
from graphmend.imputer.dini.training import train
from graphmend.imputer.models import Array
from graphmend.imputer.proposers.networks import load_weights, seeded
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.settings import Body
from graphmend.imputer.trials.hole_shape import HoleShape
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes

MOST_ROWS = 10_000
"""Each member trains on its own copy of the table."""
ASKED_AT_ONCE = 2_000
"""It bounds the memory of the network's states."""
MOST_ANSWERS, LEAST_MEMBERS = 4_000, 2
"""Few holes get the mean of all members. Many get that of fewer, since the gradient steps cost the same for each."""
FURTHEST_INPUT = 30
"""In spreads from the median. One wild value must not throw the weights."""
LEAST_CHANCE = 0.01
"""A less likely class gets no vote."""


class DiniModel(Struct, frozen=True):
    """Of one label."""

    table: NumericTable
    run_lengths: list[Array]
    """`HoleShape.lengths`, for each property that it was fitted for."""
    fixed_inputs: int
    members: int
    body: Body
    weights: dict[str, Array]


class DiniProposer:
    model_type = DiniModel

    def __init__(self, context: Context) -> None:
        self._context = context

    def fit(self, trials: Sequence[Trials]) -> tuple[DiniModel, list[Proposals]]:
        context, first = self._context, trials[0]
        table, body = NumericTable.of(context, [own.field for own in trials]), context.settings.surrogate
        members = max(len(own.views) for own in trials)
        with seeded(self._seed(first.field)) as device:
            rows, hidden, patterns = self._lessons(table, trials, members, device)
            surrogate = Surrogate(table, rows.fixed.shape[2], members, body).to(device)
            effort = context.settings.training_effort
            weights = train(surrogate, rows, hidden, _outputs(table, device), patterns, effort)
            load_weights(surrogate, weights)
            held_out = [self._held_out(surrogate, table, own, device) for own in trials]
        return DiniModel(
            table, [own.shape.lengths for own in trials], rows.fixed.shape[2], members, body, weights
        ), held_out

    def propose(self, model: DiniModel, view: View) -> Proposals:
        table = model.table
        shape = HoleShape(model.run_lengths[table.place(view.field)], {})
        members = min(model.members, max(LEAST_MEMBERS, MOST_ANSWERS // (len(view.cells) + 1)))
        with seeded(self._seed(view.field)) as device:
            surrogate = Surrogate(table, model.fixed_inputs, model.members, model.body).to(device)
            load_weights(surrogate, model.weights)
            rows = self._rows(table, view.field, shape, [(view.graph, view.cells)], device)
            parts = [
                fill(
                    surrogate, Rows(*(t.expand(members, -1, -1) for t in part)), _outputs(table, device), slice(members)
                )
                for part in rows.batches(ASKED_AT_ONCE)
            ]
            return self._proposals(surrogate, table, view.field, parts)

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
        tables = (table.read(self._context, blocks, graph, rows) for graph, rows in members)
        numbers, classes, fixed, levels = (
            torch.from_numpy(np.stack(part)).to(device) for part in zip(*tables, strict=True)
        )
        values, fixed, levels = (
            t.clamp(-FURTHEST_INPUT, FURTHEST_INPUT) for t in (numbers.nan_to_num(), fixed, levels)
        )
        return Rows(values, numbers.isfinite().float(), classes, fixed, levels)

    def _lessons(
        self, table: NumericTable, trials: Sequence[Trials], members: int, device: torch.device
    ) -> tuple[Rows, Rows, torch.Tensor]:
        """Each member's rows, the cells that are hidden from it, and the real rows' patterns of holes."""
        first, whole_graph = trials[0], self._context.graph
        graphs = [whole_graph] * members
        for own in trials:
            for member, withheld in enumerate(own.withheld):
                graphs[member] = graphs[member].hiding(own.field, withheld)
        chosen = sample(whole_graph.size(first.field.label), MOST_ROWS)
        rows, whole = (
            self._rows(table, first.field, first.shape, [(graph, chosen) for graph in of], device)
            for of in (graphs, [whole_graph])
        )
        return rows, whole._replace(known=whole.known - rows.known), 1 - whole.known[0]

    def _held_out(self, surrogate: Surrogate, table: NumericTable, trials: Trials, device: torch.device) -> Proposals:
        """All the rounds at once, each with its own member. Short rounds are padded."""
        views, longest = trials.views, max(len(view.cells) for view in trials.views)
        padded = [(view.graph, np.resize(view.cells, longest)) for view in views]
        rows = self._rows(table, trials.field, trials.shape, padded, device)
        filled = fill(surrogate, rows, _outputs(table, device), slice(len(views)))
        parts = [
            Filled(*(tensor[member : member + 1, ..., : len(view.cells), :] for tensor in filled))
            for member, view in enumerate(views)
        ]
        return self._proposals(surrogate, table, trials.field, parts)

    def _proposals(self, surrogate: Surrogate, table: NumericTable, field: Field, parts: list[Filled]) -> Proposals:
        place = table.place(field)
        variable, described = table.variables[place], self._context.profile[field]
        estimates, answers = {}, []
        if variable.feature.scale and (described.kind.is_quantity or not variable.classes):
            for name, step in (("dini", "forward"), ("dini inverted", "inverted")):
                scaled = torch.cat([getattr(part, step)[..., place].mean(dim=0) for part in parts])
                estimates[name] = variable.feature.scale.from_model(scaled.double().nan_to_num().cpu().numpy())
        if variable.classes:
            choice = surrogate.choices.tolist().index(place)
            chances = torch.cat([part.chances[..., choice].mean(dim=0).T for part in parts]).cpu().numpy()
            cells, classes = np.nonzero(chances > LEAST_CHANCE)
            values = Column.of(described.type.from_text(pl.Series(variable.classes))).take(classes)
            votes = Votes.of_chances(cells, values, chances[cells, classes])
            answers.append(
                (
                    Voter(
                        "a neural network (DINI) that fits the value to the rest of the row", Method.DINI, is_model=True
                    ),
                    [votes],
                )
            )
        return Proposals.of(described.type, answers, estimates)


def _outputs(table: NumericTable, device: torch.device) -> torch.Tensor:
    return torch.tensor(table.outputs, dtype=torch.float32, device=device)
