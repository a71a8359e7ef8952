"""What every kind of fault has in common, so that proposing, ranking and calibration are written once."""

from typing import Protocol

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View


class Question(Protocol):
    """A batch of one kind, such as the holes of one property."""

    @property
    def field(self) -> Field: ...

    def trials(self) -> Trials:
        """Cases like the real ones, but with known answers. Every call gives the same."""

    def view(self) -> View:
        """The real cases."""
