"""What a user can choose about a run."""

from enum import StrEnum

from msgspec import Struct


class Engine(StrEnum):
    AUTO = "auto"
    RULES = "rules"
    GIG = "gig"
    DINI = "dini"


class Effort(StrEnum):
    FAST = "fast"
    NORMAL = "normal"
    BEST = "best"


class Body(StrEnum):
    """What kind of network DINI's surrogate is."""

    DENSE = "dense"
    LSTM = "lstm"
    TRANSFORMER = "transformer"


class Settings(Struct, frozen=True):
    min_confidence: float = 0.9
    seed: int = 0
    engine: Engine = Engine.AUTO
    effort: Effort = Effort.NORMAL
    text_encoder: str | None = None
    """The hub name or folder of a pretrained encoder, for GIG."""
    surrogate: Body = Body.DENSE
    outputs: tuple[str, ...] = ()
    """The columns that DINI's surrogate is to predict from the others, as `column` or `table.column`."""
    without: tuple[Engine, ...] = ()
    """Engines that `auto` leaves out."""
    fit_all: bool = False
    """Fit models for the properties without holes too, so that they can be reused on any new row."""
    independent_rows: bool = False
    """The order of the rows means nothing, and rows that are new since the models were fitted are no evidence."""

    @property
    def training_effort(self) -> float:
        """A multiple of a network's usual steps. One that works alone gets the others' time too."""
        return {Effort.FAST: 0.5, Effort.NORMAL: 1, Effort.BEST: 3}[self.effort] * (
            1 if self.engine is Engine.AUTO else 3
        )
