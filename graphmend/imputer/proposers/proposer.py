"""What every engine is: it fits a model on trials, and proposes values with that model."""

from collections.abc import Sequence
from typing import Protocol

from graphmend.imputer.models import Model
from graphmend.imputer.proposers.proposals import Proposals
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View


class Proposer(Protocol[Model]):
    model_type: type[Model]

    def fit(self, trials: Sequence[Trials]) -> tuple[Model, list[Proposals]]:
        """One model for these properties of a label, and held-out proposals for the trials of each.

        Scoring learns from those how far to believe the model. Only fitting can give them: they come from fits that
        lacked the cells, and the model itself may know them.
        """

    def propose(self, model: Model, view: View) -> Proposals:
        """It fits nothing, and gives the same for a model that was saved and loaded."""
