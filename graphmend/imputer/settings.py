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
