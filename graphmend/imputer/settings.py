"""What a user can choose about a run."""

from enum import StrEnum

from msgspec import Struct


class Engine(StrEnum):
    AUTO = "auto"
    RULES = "rules"


class Settings(Struct, frozen=True):
    min_confidence: float = 0.9
    seed: int = 0
    engine: Engine = Engine.AUTO
    fit_all: bool = False
    """Fit models for the properties without holes too, so that they can be reused on any new row."""
    independent_rows: bool = False
    """The order of the rows means nothing, and rows that are new since the models were fitted are no evidence."""
