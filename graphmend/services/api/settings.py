"""Checking the arguments that the command line's parser checks there."""

import msgspec

from graphmend.graph_schema.errors import InputError
from graphmend.imputer.settings import Effort, Engine, Settings


def checked_settings(min_confidence: float, seed: int, engine: str, effort: str) -> Settings:
    for choice, choices in ((engine, Engine), (effort, Effort)):
        if choice not in list(choices):
            raise InputError(f"There is no {choices.__name__.lower()} {choice!r}. Use one of: {', '.join(choices)}.")
    given = {"min_confidence": min_confidence, "seed": seed, "engine": engine, "effort": effort}
    try:
        # NumPy's numbers, as a grid search passes them, become Python's.
        settings = msgspec.convert({n: v.item() if hasattr(v, "item") else v for n, v in given.items()}, Settings)
    except msgspec.ValidationError as error:
        raise InputError(f"An argument has the wrong type: {error}.") from error
    if not 0 <= settings.min_confidence <= 1:
        raise InputError(f"min_confidence is a probability, so {min_confidence} cannot be. Give one from 0 to 1.")
    if settings.seed < 0:
        raise InputError(f"The seed cannot be {seed}. Give 0 or more.")
    return settings
