"""Hiding known cells in the shapes of the real holes.

Sources are asked about a hidden cell in a graph that lacks it, so its value cannot reach its own evidence.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from graphmend.graph_schema.columns.coded import Column, Mask
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.profile import run_lengths
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.features.relevance import WIDE
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.memory import Memory, Models
from graphmend.imputer.questions.blanks.verdicts import asked_holes
from graphmend.imputer.questions.new_groups import new_groups, witnesses

FOLDS = 6
"""No round hides more than one in this many known cells."""
FINE_FOLDS = 10
FEW_ROWS = 1_200
HIDDEN_PER_HOLE = 20
HIDDEN_PER_NUMBER = 5
"""A blend of estimators has few weights to learn."""
CHOOSING = "choice"
IN_NEW_GROUPS = " in new groups"


def memory_name(step: str, of: Field | str) -> str:
    return json.dumps([step, of])


@dataclass(frozen=True)
class HoleShape:
    """The runs of a property's holes: how long each is, and which other properties are blank with it."""

    lengths: Positions
    companions: dict[Field, Mask]

    @classmethod
    def of(cls, context: Context, field: Field, holes: Positions) -> "HoleShape":
        if not len(holes):
            return cls(np.ones(1, np.int64), {})
        lengths = run_lengths(holes)
        middles = holes[np.cumsum(lengths) - (lengths + 1) // 2]
        known = context.graph.column(field).known
        companions = {}
        for other in context.schema.fields:
            if other.label == field.label and other != field and context.profile[other].holes:
                blank = ~context.graph.column(other).known
                usual, with_holes = blank[known].mean(), blank[holes].mean()
                if with_holes - usual > max(0.15, 3 * np.sqrt(usual * (1 - usual) / len(holes))):
                    companions[other] = blank[middles]
        longest = min(20 * np.median(lengths), max(1, known.sum() // (2 * FOLDS)))
        return cls(np.minimum(lengths, int(longest)), companions)

    def cut(self, size: int, random: np.random.Generator) -> tuple[Positions, dict[Field, Mask]]:
        """Cut rows into blocks that look like the runs: each row's block, and the rows that lack each companion."""
        runs = random.integers(len(self.lengths), size=ceil(size / self.lengths.min()))
        blocks = np.searchsorted(np.cumsum(self.lengths[runs]), np.arange(size), "right")
        return blocks, {other: blank[runs][blocks] for other, blank in self.companions.items()}


class Round(NamedTuple):
    cells: Positions
    companions: dict[Field, Positions]
    groups: Positions | None = None
    """If the round tries out new groups: all the known cells of its cells' groups, which are hidden with them."""

    @property
    def lacking(self) -> Positions:
        return self.cells if self.groups is None else self.groups


@dataclass(frozen=True)
class Target:
    """A property with holes. Its cells are numbered through the hidden ones, round by round, and then the holes."""

    context: Context
    field: Field
    holes: Positions
    shape: HoleShape
    rounds: list[Round]
    """None are needed where stored models are reused."""
    step: str
    memory: Memory

    @classmethod
    def of(cls, context: Context, field: Field, step: str) -> "Target":
        """Every step gets the same hidden cells, and a memory of its own."""
        holes = asked_holes(context, field)
        models = context.models or {}
        memory = Memory(models.get(memory_name(step, field)))
        if memory_name(CHOOSING, field) in models:
            return cls(context, field, holes, HoleShape.of(context, field, holes[:0]), [], step, memory)
        known, shape = context.graph.column(field).known, HoleShape.of(context, field, holes)
        random = context.random(field, "trials")
        blocks, companions = shape.cut(len(known), random)
        wanted = _cells_to_hide(context, field, len(holes))
        folds = max(FINE_FOLDS if has_few_rows(context, field) else FOLDS, known.sum() // wanted)
        # Neighbouring blocks go to different folds, or hidden runs would be longer than real ones.
        fold_of = (np.cumsum(random.integers(1, folds, size=blocks[-1] + 1)) % folds)[blocks]
        rounds: list[Round] = []
        for fold in np.unique(fold_of[known]):
            if sum(len(earlier.cells) for earlier in rounds) < 0.8 * wanted or known.sum() <= wanted:
                cells = np.flatnonzero(known & (fold_of == fold))
                rounds.append(Round(cells, {other: cells[blank[cells]] for other, blank in companions.items()}))
        if new := new_groups(context, field):
            rounds += [Round(cells, {}, groups) for cells, groups in witnesses(context, field, new.term)]
        return cls(context, field, holes, shape, rounds, step, memory)

    def learned(self) -> Models:
        return self.memory.saved_as(memory_name(self.step, self.field))

    @cached_property
    def cuts(self) -> tuple[Positions, dict[Field, Mask]]:
        """`HoleShape.cut`, for the rows that models learn from."""
        return self.shape.cut(self.context.graph.size(self.field.label), self.context.random(self.field, "cuts"))

    @cached_property
    def hidden(self) -> Positions:
        return np.concatenate([self.holes[:0], *(trial.cells for trial in self.rounds)])

    @cached_property
    def cells(self) -> Positions:
        return np.concatenate([self.hidden, self.holes])

    @cached_property
    def in_new_group(self) -> Mask:
        """For each cell: whether it is a hole of `new_groups`, or was hidden with its whole group to stand for one."""
        new = new_groups(self.context, self.field)
        hidden = (np.full(len(trial.cells), trial.groups is not None) for trial in self.rounds)
        return np.concatenate([*hidden, np.isin(self.holes, new.holes if new else [])])

    @cached_property
    def strata(self) -> dict[str, Mask]:
        """The cells that are ranked and calibrated by the same models, by the ending of those models' names."""
        strata = {"": ~self.in_new_group, IN_NEW_GROUPS: self.in_new_group}
        return {suffix: cells for suffix, cells in strata.items() if cells.any()}

    def hidden_with(self, is_chosen: Mask) -> Positions:
        """The rows whose values a model must not learn, if it is to be asked about these of the hidden cells."""
        rows, new = self.hidden[is_chosen], new_groups(self.context, self.field)
        if new is None:
            return rows
        groups = new.term.column(self.context.graph, np.arange(self.context.graph.size(self.field.label))).codes
        chosen = groups[self.hidden[is_chosen & self.in_new_group[: len(is_chosen)]]]
        return np.union1d(rows, np.flatnonzero(np.isin(groups, chosen)))

    @cached_property
    def truth(self) -> Column:
        return self.context.graph.column(self.field).take(self.hidden)

    @cached_property
    def views(self) -> list["View"]:
        """The graph as it is for each round's cells, and last as it is for the holes."""
        return list(self._views())

    def _views(self) -> Iterator["View"]:
        first = 0
        for trial in self.rounds:
            graph = self.context.graph
            for field, rows in {self.field: trial.lacking, **trial.companions}.items():
                graph = graph.hiding(field, rows)
            yield View(graph, trial.cells, first, Memory())
            first += len(trial.cells)
        graph = self.context.graph
        if self.context.models and self.context.settings.independent_rows:
            fitted_rows = Manifest.read(self.context.models).rows[self.field.label]
            graph = graph.hiding(self.field, np.arange(fitted_rows, graph.size(self.field.label)))
        yield View(graph, self.holes, first, self.memory)


def has_few_rows(context: Context, field: Field) -> bool:
    """Whether a quantity is so cheap to fit that it gets more fits."""
    described, is_wide = context.profile[field], len(context.schema.tables[field.label].properties) > WIDE
    is_cheap = described.kind.is_quantity and described.known <= FEW_ROWS and not is_wide
    return is_cheap and context.settings.budget.ranks_closely


def _cells_to_hide(context: Context, field: Field, holes: int) -> int:
    described, (least, most) = context.profile[field], context.settings.budget.hidden_cells
    if described.kind.is_quantity:  # each round fits every estimator again
        most = min(most, max(most // 2, described.known // FOLDS))
    return int(np.clip((HIDDEN_PER_NUMBER if described.is_continuous else HIDDEN_PER_HOLE) * holes, least, most))


def label_memory(target: Target) -> tuple[Memory, Callable[[], Models]]:
    """The memory that an engine keeps for the target's whole label, and the function that saves it."""
    name = memory_name(target.step, target.field.label)
    memory = Memory((target.context.models or {}).get(name))
    return memory, lambda: memory.saved_as(name)


class View(NamedTuple):
    graph: EncodedGraph
    cells: Positions
    first: int
    """The number of its first cell among the target's."""
    memory: Memory
    """Only what is learned for the holes is kept."""

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + len(self.cells))
