"""Judging every cell, in passes. Each sets its sure errors aside, so that the next has cleaner evidence."""

import logging
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.columns.precision import conform
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context, in_parallel
from graphmend.imputer.errors.blame import total_odds, with_chances
from graphmend.imputer.errors.case import Case, distinct_texts, texts_at
from graphmend.imputer.errors.claims import Dispute, find_claims
from graphmend.imputer.errors.hearing import Hearing
from graphmend.imputer.errors.hunches.garbled import LOST
from graphmend.imputer.errors.hunches.gathering import lasting_hunches, spelling_hunches
from graphmend.imputer.errors.keys import KeySearch
from graphmend.imputer.errors.slips import Habits, slip_between
from graphmend.imputer.errors.summoning import witnesses_of
from graphmend.imputer.errors.weighing import Weighing
from graphmend.imputer.errors.witnesses import Witness

log = logging.getLogger(__name__)

PASSES = 3
SURE = 0.85
"""A cell with this much doubt leaves the evidence, and a repair this sure takes its place."""
HIDES_KEYS = 0.03
"""The share of a column."""
SETTLED = 0.05
"""No further pass is made once one sets aside under this share of new cells."""


class Judgement(NamedTuple):
    """Of one property."""

    ways: pl.DataFrame
    """As `blame.with_chances` gives them."""
    witnesses: list[Witness]

    @property
    def best(self) -> pl.DataFrame:
        return self.ways.unique("position", keep="first", maintain_order=True)


class Examination:
    def __init__(
        self, start: Case, fields: list[Field], given: dict[Field, pl.DataFrame], entities: dict[str, Positions]
    ) -> None:
        """`given` are hunches from elsewhere."""
        self.start, self.case, self._entities = start, start, entities
        self._labels: dict[str, list[Field]] = {}
        for field in fields:
            self._labels.setdefault(field.label, []).append(field)
        self._hunches = {
            field: pl.concat([hunches, given[field]]) if field in given else hunches
            for of_label in self._labels.values()
            for field, hunches in lasting_hunches(start, of_label).items()
        }
        self.judgements: dict[Field, Judgement] = {}
        self._odds: dict[Field, Floats] = {}
        self._searches: dict[str, KeySearch] = {}
        self._disputed: set[Field] = set()

    def run(self) -> dict[Field, Judgement]:
        labels = set(self._labels)
        for number in range(1, PASSES + 1):
            self._judge([label for label in self._labels if label in labels])
            before, self.case = self.case, self._with_sure_errors()
            labels = self._unsettled(before)
            log.info("Pass %d leaves %d cells set aside", number, sum(map(len, self.case.set_aside.values())))
            if not labels:
                break
        return self.judgements

    def repeated(self, case: Case, labels: set[str]) -> dict[Field, Judgement]:
        """On another version of the graph, for some of its labels."""
        fields = [field for label, fields in self._labels.items() if label in labels for field in fields]
        other = Examination(case, fields, {}, self._entities)
        other._searches = dict(self._searches)
        return other.run()

    def _judge(self, labels: list[str]) -> None:
        for label in labels:
            search = self._search(label)
            if self.case is self.start and (claims := find_claims(self.case, search)):
                log.info("Each row is what a %s says about a %s", claims.source, claims.subject.name)
                for field, (ways, witness) in Dispute(self.case, claims).ways().items():
                    self.judgements[field] = Judgement(ways, [witness])
                    self._disputed.add(field)
        fields = [field for label in labels for field in self._labels[label] if field not in self._disputed]
        for field in fields:
            self.judgements.pop(field, None)
            self._odds.pop(field, None)
        weighed = dict(zip(fields, in_parallel(self._weigh, fields), strict=True))
        for field, found in weighed.items():
            if found and len(ways := with_chances(*found, self._odds)):
                self.judgements[field] = Judgement(ways, found[0].witnesses)

    def _search(self, label: str) -> KeySearch:
        """Keys that many errors hid may show once those are set aside."""
        case = self.case
        most = max(len(case.set_aside.get(field, [])) for field in self._labels[label])
        if label not in self._searches or (case is not self.start and most > HIDES_KEYS * case.observed.size(label)):
            self._searches[label] = KeySearch(case.context, case.cleaned, label)
        return self._searches[label]

    def _weigh(self, field: Field) -> tuple[Hearing, pl.DataFrame] | None:
        case = self.case
        witnesses = witnesses_of(case.context, field, self._searches[field.label], self._entities.get(field.label))
        hunches = pl.concat([self._hunches[field], spelling_hunches(case, field)])
        if not (witnesses or len(hunches)):
            return None
        hearing = Hearing(case, field, witnesses)
        if not (len(hunches) or hearing.is_accused.any()):
            return None
        ways = Weighing(hearing, hunches).ways()
        if field in case.corrected:
            ways = ways.join(case.corrected[field], on="position", how="anti", maintain_order="left")
        self._odds[field] = total_odds(case, field, ways)
        return hearing, _possible(case.context, field, ways)

    def _with_sure_errors(self) -> Case:
        start = self.start
        cleaned, set_aside = start.cleaned, dict(start.set_aside)
        faults = {field: Counter(counts) for field, counts in start.faults.items()}
        slips = {label: list(habits.slips) for label, habits in start.habits.items()}
        for field, judgement in self.judgements.items():
            sure = judgement.best.filter(pl.col("doubt") >= SURE)
            if sure.is_empty() or field in self._disputed:
                continue
            repaired = sure.filter(pl.col("value").is_not_null(), pl.col("doubt") * pl.col("share") >= SURE)
            cells, at = sure["position"].to_numpy(), repaired["position"].to_numpy()
            values = conform(repaired["value"], start.context.profile[field])
            cleaned = cleaned.hiding(field, cells).filling(field, at, values)
            set_aside[field] = np.union1d(set_aside.get(field, cells), cells)
            faults.setdefault(field, Counter()).update(map(Fault, sure["fault"]))
            # The same slip of the same value may have been copied, and so counts once.
            pairs = dict.fromkeys(zip(texts_at(start.observed.column(field), at), repaired["value"], strict=True))
            slips.setdefault(field.label, []).extend(filter(None, (slip_between(*pair) for pair in pairs)))
        habits = {label: Habits(tuple(found)) for label, found in slips.items()}
        return replace(start, cleaned=cleaned, set_aside=set_aside, habits=habits, faults=faults)

    def _unsettled(self, before: Case) -> set[str]:
        """The labels whose evidence has changed: their own, or that of a label next to them."""
        changed = set()
        for field, cells in self.case.set_aside.items():
            if len(np.setdiff1d(cells, before.set_aside.get(field, []))) > SETTLED * len(cells):
                changed.add(field.label)
        links = [{link.source, link.target} for link in before.context.schema.links]
        return changed.union(*(ends for ends in links if ends & changed))


def _possible(context: Context, field: Field, ways: pl.DataFrame) -> pl.DataFrame:
    """Spell each value as the property would, and take away those that it cannot hold."""
    described, graph = context.profile[field], context.graph
    values = ways["value"]
    if described.type.is_number:
        numbers = values.cast(pl.Float64, strict=False)
        typed = numbers.cast(described.type.dtype, strict=False)
        values = to_text(typed).set((typed != numbers).fill_null(False), None)
    is_possible = ~values.str.contains(LOST, literal=True)
    for link in graph.schema.links_through(field):
        keys = graph.column(Field(link.target, link.target_columns[link.columns.index(field.name)]))
        is_possible &= values.is_in(distinct_texts(keys).implode())
    if described.unique:
        is_possible &= ~values.is_in(distinct_texts(graph.column(field)).implode())
    return ways.with_columns(value=pl.when(is_possible).then(values))
