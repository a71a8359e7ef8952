"""All the steps of imputing on one machine, shared between threads and the helper process."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import in_parallel
from graphmend.imputer.engines import Proposed
from graphmend.imputer.imputing import Imputed, Imputing
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.scoring.model import HOLES_AT_ONCE
from graphmend.imputer.settings import Engine
from graphmend.services.executors.local import helper

T = TypeVar("T")


class Schedule:
    """The networks train while the rules are polled. Then the helper takes whichever step comes next."""

    def __init__(self, imputing: Imputing, on_field: Callable[[], None] = lambda: None) -> None:
        self._imputing, self._on_field = imputing, on_field
        self._helper = helper.take(imputing.context.graph.snapshot.cells)
        self._helper_is_busy = threading.Lock()
        self._trainer = ThreadPoolExecutor(1)
        self._choices: dict[Field, Beliefs] = {}
        self._by_rules: dict[Field, list[Proposed]] = {}

    def run(self) -> Imputed:
        imputing = self._imputing
        try:
            neural = [task for task in imputing.tasks() if task[0] is not Engine.RULES]
            self._helper_is_busy.acquire()
            self._trained = {task: self._trainer.submit(partial(self._in_helper, _propose, *task)) for task in neural}
            self._trainer.submit(self._helper_is_busy.release)
            list(in_parallel(self._begin, sorted(imputing.fields, key=lambda f: len(imputing.engines_for(f)))))
            list(in_parallel(self._finish, list(self._by_rules)))
        finally:
            if self._helper:
                self._helper.stop()
            self._trainer.shutdown(cancel_futures=True)
        return imputing.decide({field: self._choices[field] for field in imputing.fields})

    def _begin(self, field: Field) -> None:
        if self._imputing.engines_for(field) == [Engine.RULES]:
            self._choices[field] = self._anywhere(_choose_by_rules, field)
            self._on_field()
            return
        self._by_rules[field] = self._anywhere(_by_rules, field)
        if len(self._imputing.context.holes(field)) > HOLES_AT_ONCE:  # too many votes to keep for later
            self._finish(field)

    def _finish(self, field: Field) -> None:
        networks = [engine for engine in self._imputing.engines_for(field) if engine is not Engine.RULES]
        trained = [self._trained[engine, field.label].result().pop(field) for engine in networks]
        self._choices[field] = self._anywhere(Imputing.choose, field, self._by_rules.pop(field) + trained)
        self._on_field()

    def _anywhere(self, step: Callable[..., T], *arguments: object) -> T:
        if not self._helper_is_busy.acquire(blocking=False):
            return step(self._imputing, *arguments)
        try:
            return self._in_helper(step, *arguments)
        finally:
            self._helper_is_busy.release()

    def _in_helper(self, step: Callable[..., T], *arguments: object) -> T:
        return self._helper.call(step, self._imputing, *arguments) if self._helper else step(self._imputing, *arguments)


def _propose(imputing: Imputing, engine: Engine, label: str) -> dict[Field, Proposed]:
    return dict(imputing.propose(engine, label))


def _by_rules(imputing: Imputing, field: Field) -> list[Proposed]:
    return [imputing.by_rules(field)] if Engine.RULES in imputing.engines_for(field) else []


def _choose_by_rules(imputing: Imputing, field: Field) -> Beliefs:
    return imputing.choose(field, _by_rules(imputing, field))
