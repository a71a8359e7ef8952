"""DINI on one label. Each member of the ensemble lacks one round of hidden cells, and is asked about those."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
import torch

from graphmend.graph_schema.columns.coded import Column, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.decision import Method
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.dini.inversion import Filled, fill
from graphmend.imputer.dini.surrogate import Rows, Surrogate
from graphmend.imputer.dini.table import Layout
from graphmend.imputer.dini.training import train
from graphmend.imputer.memory import Array
from graphmend.imputer.proposers.networks import load_weights, seeded
from graphmend.imputer.proposers.proposals import Proposals, Voter
from graphmend.imputer.settings import Body
from graphmend.imputer.trials.hidden_cells import Target, label_memory
from graphmend.rule_miner.matching.expectation import Votes

MOST_ROWS = 10_000
ASKED_AT_ONCE = 2_000


def propose(targets: list[Target]) -> Iterator[tuple[Field, Proposals]]:
    first, (memory, learned) = targets[0], label_memory(targets[0])
    context = first.context
    layout = memory.learn("layout", Layout, lambda: Layout.of(targets))
    members = memory.learn("members", int, lambda: max(len(target.rounds) for target in targets))
    body = memory.learn("body", Body, lambda: context.settings.surrogate)
    with seeded(int(context.random(first.field, "dini").integers(2**31))) as device:
        outputs = torch.tensor(layout.outputs, dtype=torch.float32, device=device)
        fixed = memory.learn("inputs", int, lambda: layout.read(first, context.graph, first.holes[:0])[2].shape[1])
        surrogate = Surrogate(layout, fixed, members, body).to(device)
        load_weights(
            surrogate, memory.learn("weights", dict[str, Array], lambda: _trained(surrogate, layout, targets, outputs))
        )
        found = [_proposals(surrogate, layout, target, outputs) for target in targets]
    for target, proposals in zip(targets, found, strict=True):
        yield target.field, replace(proposals, models=target.learned() | (learned() if target is first else {}))


def _rows(layout: Layout, target: Target, members: list[tuple[EncodedGraph, Positions]], device: torch.device) -> Rows:
    tables = (layout.read(target, graph, rows) for graph, rows in members)
    numbers, classes, fixed, levels = (
        torch.from_numpy(np.stack(part)).to(device) for part in zip(*tables, strict=True)
    )
    return Rows(
        numbers.nan_to_num().clamp(-30, 30),
        numbers.isfinite().float(),
        classes,
        fixed.clamp(-30, 30),
        levels.clamp(-30, 30),
    )


def _trained(surrogate: Surrogate, layout: Layout, targets: list[Target], outputs: torch.Tensor) -> dict[str, Array]:
    first, graphs = targets[0], []
    for member in range(surrogate.members):
        graphs.append(first.context.graph)
        for target in targets:
            if member < len(target.rounds):
                graphs[-1] = graphs[-1].hiding(target.field, target.rounds[member].lacking)
    chosen = sample(first.context.graph.size(first.field.label), MOST_ROWS)
    rows, whole = (
        _rows(layout, first, [(graph, chosen) for graph in of], outputs.device)
        for of in (graphs, [first.context.graph])
    )
    hidden = whole._replace(known=whole.known - rows.known)
    return train(surrogate, rows, hidden, outputs, 1 - whole.known[0], first.context.settings.training_effort)


def _proposals(surrogate: Surrogate, layout: Layout, target: Target, outputs: torch.Tensor) -> Proposals:
    place = layout.place(target.field)
    variable, described = layout.variables[place], target.context.profile[target.field]
    parts = [
        *_ask_about_hidden(surrogate, layout, target, outputs),
        *_ask_about_holes(surrogate, layout, target, outputs),
    ]
    estimates, answers = {}, []
    if variable.feature.scale and (described.kind.is_quantity or not variable.classes):
        for name, step in (("dini", "forward"), ("dini inverted", "inverted")):
            scaled = torch.cat([getattr(part, step)[..., place].mean(dim=0) for part in parts])
            estimates[name] = variable.feature.scale.from_model(scaled.double().nan_to_num().cpu().numpy())
    if variable.classes:
        choice = surrogate.choices.tolist().index(place)
        chances = torch.cat([part.chances[..., choice].mean(dim=0).T for part in parts]).cpu().numpy()
        cells, classes = np.nonzero(chances > 0.01)
        values = Column.of(described.type.from_text(pl.Series(variable.classes))).take(classes)
        votes = Votes.of_chances(cells, values, chances[cells, classes])
        answers.append((Voter("DINI", Method.DINI, is_model=True), [votes]))
    return Proposals.of(described.type, answers, estimates)


def _ask_about_hidden(surrogate: Surrogate, layout: Layout, target: Target, outputs: torch.Tensor) -> Iterator[Filled]:
    """All the rounds at once, each with its own member. Short rounds are padded."""
    if views := target.views[:-1]:
        longest = max(len(view.cells) for view in views)
        rows = _rows(layout, target, [(view.graph, np.resize(view.cells, longest)) for view in views], outputs.device)
        filled = fill(surrogate, rows, outputs, slice(len(views)))
        for member, view in enumerate(views):
            yield Filled(*(tensor[member : member + 1, ..., : len(view.cells), :] for tensor in filled))


def _ask_about_holes(surrogate: Surrogate, layout: Layout, target: Target, outputs: torch.Tensor) -> Iterator[Filled]:
    members = min(surrogate.members, max(2, ASKED_AT_ONCE * 2 // (len(target.holes) + 1)))
    rows = _rows(layout, target, [(target.views[-1].graph, target.holes)], outputs.device)
    for part in rows.batches(ASKED_AT_ONCE):
        yield fill(surrogate, Rows(*(tensor.expand(members, -1, -1) for tensor in part)), outputs, slice(members))
