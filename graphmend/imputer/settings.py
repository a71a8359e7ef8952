"""What a user can choose about a run."""

import os
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct

MOST_THREADS = 8
"""Each holds one property's tables in memory, and they share Python's lock."""
TRAINING_ALONE = 3
"""A network that works alone gets the time of the other two engines too."""


def threads() -> int:
    return int(os.environ.get("GRAPHMEND_THREADS", 0)) or min(os.cpu_count() or 1, MOST_THREADS)


class Engine(StrEnum):
    AUTO = "auto"
    RULES = "rules"
    GIG = "gig"
    DINI = "dini"


ENGINES = (Engine.RULES, Engine.GIG, Engine.DINI)


class Effort(StrEnum):
    FAST = "fast"
    NORMAL = "normal"
    BEST = "best"


class Budget(NamedTuple):
    """What an effort buys. It is counted in steps, so that results do not depend on the machine."""

    hidden_cells: tuple[int, int]
    """The least and the most for a property."""
    training: float
    """A multiple of a network's usual steps."""
    boosting: float
    """A multiple of the usual number of boosted trees for a quantity."""
    sampled_rows: int
    """The most that those trees learn from."""
    forest_trees: int
    ranks_closely: bool
    """Whether the ranking gets boosted trees, and a property with few cells more folds."""


BUDGETS = {
    Effort.FAST: Budget((300, 2_000), 0.5, 0.4, 15_000, 0, False),
    Effort.NORMAL: Budget((1_000, 4_000), 1, 1, 35_000, 16, True),
    Effort.BEST: Budget((3_000, 12_000), 3, 3, 150_000, 48, True),
}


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

    def as_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def budget(self) -> Budget:
        return BUDGETS[self.effort]

    @property
    def training_effort(self) -> float:
        return self.budget.training * (1 if self.engine is Engine.AUTO else TRAINING_ALONE)
