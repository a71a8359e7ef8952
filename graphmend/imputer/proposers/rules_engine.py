"""The engine that needs no neural network: rules, and the statistics around them."""

import logging
from collections.abc import Sequence

from msgspec import Struct

from graphmend.graph_schema.model.config import Kind
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.absences import AbsenceSource, absence_sources
from graphmend.imputer.proposers.evidence.children import ChildSource, child_sources
from graphmend.imputer.proposers.evidence.dependencies import DependencySource, Rulebook
from graphmend.imputer.proposers.evidence.forest import ForestSource, forest_sources
from graphmend.imputer.proposers.evidence.grids import GridSource, grid_sources
from graphmend.imputer.proposers.evidence.groups import GroupSource, commonest, group_sources
from graphmend.imputer.proposers.evidence.linked import LinkedSource, linked_sources
from graphmend.imputer.proposers.evidence.order import OrderSource, order_sources
from graphmend.imputer.proposers.evidence.places import PlaceSource, place_sources
from graphmend.imputer.proposers.evidence.respelt import RespeltSource, respelt_sources
from graphmend.imputer.proposers.evidence.selection import SourceSelection, ask_sources
from graphmend.imputer.proposers.evidence.spelled import SpelledSource, spelled_sources
from graphmend.imputer.proposers.evidence.twins import TwinSource, twin_sources
from graphmend.imputer.proposers.evidence.words import WordSource, word_sources
from graphmend.imputer.proposers.numbers.estimators import Estimators
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.settings import BUDGETS, Effort
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View

log = logging.getLogger(__name__)

AnySource = (
    AbsenceSource
    | ChildSource
    | DependencySource
    | ForestSource
    | GridSource
    | GroupSource
    | LinkedSource
    | OrderSource
    | PlaceSource
    | RespeltSource
    | SpelledSource
    | TwinSource
    | WordSource
)
WORTH_MORE_WORK = 0.01
"""The costly sources are asked only while more than this share of the hidden cells is unsolved."""
WORTH_CLOSE_ESTIMATES = 0.03
"""Where no more is unsolved, few holes will get an estimate, and it is fitted as with `--effort fast`."""
LEAST_CODES, OPEN_CODES = 20, 0.5
"""A code that is spelled as a number is estimated if it has more values than this, and this share stays unsolved."""


class RulesModel(Struct, frozen=True):
    """Of one property."""

    sources: list[AnySource]
    estimators: Estimators | None


class RulesProposer:
    model_type = RulesModel

    def __init__(self, context: Context, rulebook: Rulebook) -> None:
        self._context, self._rulebook = context, rulebook

    def fit(self, trials: Sequence[Trials]) -> tuple[RulesModel, list[Proposals]]:
        [own] = trials  # properties share nothing here, so each has a model and a thread of its own
        selection = self._select_sources(own)
        kept = "; ".join(source.voter.title for source in selection.kept)
        log.info("%s: sources that solve %.0f%% of the trials: %s", own.field, 100 * (1 - selection.unsolved), kept)
        budget = BUDGETS[Effort.FAST] if selection.unsolved <= WORTH_CLOSE_ESTIMATES else self._context.settings.budget
        estimators, estimates = Estimators.fit(own, budget) if _is_estimated(own, selection.unsolved) else (None, {})
        model = RulesModel(selection.kept, estimators)  # type: ignore[arg-type]
        return model, [selection.held_out().with_estimates(estimates)]

    def propose(self, model: RulesModel, view: View) -> Proposals:
        estimates = model.estimators.estimate(self._context, view) if model.estimators else {}
        return ask_sources(self._context, model.sources, view).with_estimates(estimates)

    def _select_sources(self, trials: Trials) -> SourceSelection:
        context, field, rulebook, selection = self._context, trials.field, self._rulebook, SourceSelection(trials)
        selection.consider([commonest(field), *rulebook.rules(field), *twin_sources(context, field)], always_keep=True)
        selection.consider(rulebook.hints(field))
        if not context.settings.independent_rows:
            selection.consider(order_sources(context, field))
        if context.profile[field].distinct < context.profile[field].known:
            selection.consider(group_sources(context, field, rulebook))
        nearby = (child_sources, linked_sources, place_sources)
        for costly in (*nearby, spelled_sources, respelt_sources, word_sources, forest_sources):
            if selection.unsolved > WORTH_MORE_WORK:
                selection.consider(costly(context, field))
        if selection.unsolved:
            selection.consider([*absence_sources(context, field), *grid_sources(context, field)])
        return selection


def _is_estimated(trials: Trials, unsolved: float) -> bool:
    """Quantities are. So are codes spelled as numbers that nothing settles, since those are often given in order."""
    described = trials.described
    is_code = described.type.is_number and described.kind is Kind.CATEGORY and described.distinct > LEAST_CODES
    is_open = unsolved > OPEN_CODES and not trials.context.schema.links_through(trials.field)
    return described.kind.is_quantity or (is_code and is_open)
