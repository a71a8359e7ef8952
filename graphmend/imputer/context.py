"""What every step of imputing is given."""

import sys
import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Config, find_fields
from graphmend.graph_schema.model.profile import Profile
from graphmend.graph_schema.model.repair import DOUBTS
from graphmend.graph_schema.model.schema import Field, Schema
from graphmend.graph_schema.model.shape import Shape
from graphmend.graph_schema.model.snapshot import CellState, Positions
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.imputer.models import Models
from graphmend.imputer.settings import Engine, Settings, threads
from graphmend.rule_miner.search.context import Search

T = TypeVar("T")
R = TypeVar("R")


class Judged(NamedTuple):
    """Holes of one property that share a verdict."""

    holes: Positions
    verdict: Verdict
    evidence: str


@dataclass(frozen=True)
class Context:
    graph: EncodedGraph
    profile: Profile
    shapes: list[Shape]
    rules: list[RuleRecord]
    config: Config = field(default_factory=Config)
    settings: Settings = field(default_factory=Settings)
    models: Models | None = None
    """Those of an earlier run. Properties that have one are not fitted again."""
    refitted: dict[Field, tuple[Engine, ...]] = field(default_factory=dict)
    """The properties whose stored models are of an earlier format, with the engines that they had."""
    judged: dict[Field, list[Judged]] = field(default_factory=dict)
    """What `verdicts.judged_holes` has found so far."""
    doubts: pl.DataFrame = field(default_factory=DOUBTS.to_frame)
    _computed: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def schema(self) -> Schema:
        return self.graph.schema

    @property
    def search(self) -> Search:
        return Search(self.graph, self.profile, self.shapes, self.config)

    def portable(self) -> "Context":
        """Without what has been computed from the snapshot, so that it can be sent to another process."""
        return replace(self, graph=EncodedGraph(self.graph.snapshot), judged=dict(self.judged))

    def holes(self, of: Field) -> Positions:
        snapshot = self.graph.snapshot
        return self.once(("holes", of), lambda: snapshot.cells_in(of, CellState.BLANK))

    def is_wanted(self, of: Field) -> bool:
        return self.is_fitted_anyway(of) or bool(self.profile[of].holes and len(self.holes(of)))

    def is_fitted_anyway(self, of: Field) -> bool:
        return not self.models and (self.settings.fit_all or of in self.refitted or self.is_output(of))

    def is_output(self, of: Field) -> bool:
        return any(of in find_fields(self.schema, name) for name in self.settings.outputs)

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Share a result between properties."""
        if key not in self._computed:
            self._computed[key] = compute()
        result: T = self._computed[key]
        return result

    def random(self, of: Field, purpose: str) -> np.random.Generator:
        """Each property has its own seed, so its results do not depend on which others have holes."""
        return np.random.default_rng([self.settings.seed, zlib.crc32(f"{of}/{purpose}".encode())])


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings more."""
    return ThreadpoolController()


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Each item gets one thread, so results do not depend on the number of cores."""
    with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
        pool = ThreadPoolExecutor(threads())
        try:
            yield from pool.map(work, items)
        finally:
            pool.shutdown(cancel_futures=True)
