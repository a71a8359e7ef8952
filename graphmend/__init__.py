"""graphmend mends the holes, wrong values, missing links and duplicates of knowledge graphs and tables."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphmend.graph_schema.errors import GraphmendError
    from graphmend.services.api.cleaning import clean
    from graphmend.services.api.estimator import Imputer
    from graphmend.services.api.pooling import pool
    from graphmend.services.api.predicting import predict
    from graphmend.services.api.result import Result
    from graphmend.services.api.surrogate import Surrogate

__all__ = ["GraphmendError", "Imputer", "Result", "Surrogate", "__version__", "clean", "pool", "predict"]
__version__ = version("graphmend")

_HOMES = {
    "GraphmendError": "graph_schema.errors",
    "clean": "services.api.cleaning",
    "pool": "services.api.pooling",
    "predict": "services.api.predicting",
    "Imputer": "services.api.estimator",
    "Result": "services.api.result",
    "Surrogate": "services.api.surrogate",
}


def __getattr__(name: str) -> object:
    """Each name is imported on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'graphmend' has no attribute {name!r}")
    return getattr(import_module(f"graphmend.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
