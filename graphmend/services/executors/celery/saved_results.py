"""The results of a job's steps, each as one archive of Arrow and MessagePack, so reading one runs no code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import msgspec
import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.link_rule import LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.parser import parse_any_rule, parse_rule
from graphmend.graph_schema.rules.rule import Origin, RuleRecord, Strength
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.imputer.decisions.prospects import Prospect
from graphmend.imputer.engines import Proposed
from graphmend.imputer.imputing import Imputed
from graphmend.imputer.models import Models
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.imputer.trials.measures import Measured
from graphmend.services.executors.celery.jobs import Job
from graphmend.services.executors.celery.record import name_of
from graphmend.services.executors.celery.scratch import scratch
from graphmend.services.jobs.results import MineResult, SnapshotResult
from graphmend.services.jobs.step_graph import Plan, Stage, Step
from graphmend.services.kinds.finder import Found
from graphmend.services.prepared_graph import PreparedGraph

_Rules = list[tuple[str, Strength, Origin, bool]]
ARCHIVE = "result.zip"
REST = "rest.msgpack"
"""All of a result but its tables."""


class SavedResults(dict[Step, Any]):
    """A result is read on first use."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def save(self, step: Step, result: Any) -> None:
        with scratch() as folder:
            rest = msgspec.msgpack.encode(_save(step.stage, result, folder), enc_hook=np.generic.item)
            files = sorted(folder.rglob("*"))
            with ZipFile(folder / ARCHIVE, "w") as archive:
                archive.writestr(REST, rest)
                for file in files:
                    archive.write(file, file.relative_to(folder))
            self._job.work.upload(self._place(step), folder / ARCHIVE)

    def __missing__(self, step: Step) -> Any:
        with scratch() as folder:
            self._job.work.download(self._place(step), folder / ARCHIVE)
            with ZipFile(folder / ARCHIVE) as archive:
                archive.extractall(folder)
            return self.setdefault(step, _open(step.stage, folder))

    def _place(self, step: Step) -> str:
        return f"{self._job.folder}/{name_of(step)}.zip"


def _save(stage: Stage, result: Any, folder: Path) -> object:
    """Write the result's tables, and give the rest."""
    match stage:
        case Stage.SNAPSHOT:
            result.prepared.save(folder)
            return result.run, _as_text(result.rules), result.models, result.notes
        case Stage.MINE:
            return _as_text(result.rules), result.is_mined_now, result.notes
        case Stage.DUPLICATES | Stage.ERRORS | Stage.LINKS:
            result.changes.write_ipc(folder / "changes.arrow")
            result.doubts.write_ipc(folder / "doubts.arrow")
            return _as_text(result.cited), result.notes, result.model
        case Stage.PLAN:
            return result
        case Stage.PROPOSE:
            for number, proposals in enumerate(result.values()):
                proposals.save(folder / str(number))
            return list(result)
        case Stage.CHOOSE:
            result.save(folder)
        case Stage.DECIDE:
            result.decisions.write_ipc(folder / "decisions.arrow")
            return (
                list(result.measures.items()),
                result.models,
                _as_text(result.cited),
                result.verdicts,
                result.prospects,
            )
    return None


def _open(stage: Stage, folder: Path) -> object:
    def rest(kinds: Any) -> Any:
        return msgspec.msgpack.decode((folder / REST).read_bytes(), type=kinds)

    match stage:
        case Stage.SNAPSHOT:
            run, rules, models, notes = rest(tuple[Run, _Rules, Models | None, list[str]])
            return SnapshotResult(run, PreparedGraph.open(folder), _parsed(rules), models, notes)
        case Stage.MINE:
            rules, is_mined_now, notes = rest(tuple[_Rules, bool, list[str]])
            return MineResult(_parsed(rules), is_mined_now, notes)
        case Stage.DUPLICATES | Stage.ERRORS | Stage.LINKS:
            cited, notes, model = rest(tuple[_Rules, list[str], bytes])
            changes, doubts = (pl.read_ipc(folder / f"{name}.arrow") for name in ("changes", "doubts"))
            return Found(changes, [_any_record(*rule) for rule in cited], notes, doubts=doubts, model=model)
        case Stage.PLAN:
            return rest(Plan)
        case Stage.PROPOSE:
            return {field: Proposed.open(folder / str(number)) for number, field in enumerate(rest(list[Field]))}
        case Stage.CHOOSE:
            return Beliefs.open(folder)
        case Stage.DECIDE:
            measures, models, cited, verdicts, prospects = rest(
                tuple[list[tuple[Field, Measured]], Models, _Rules, list[ColumnVerdict], list[Prospect]]
            )
            decisions = pl.read_ipc(folder / "decisions.arrow")
            return Imputed(decisions, dict(measures), models, _parsed(cited), verdicts, prospects)
    raise AssertionError(f"No step follows {stage}.")


def _as_text(records: Sequence[RuleRecord | LinkRuleRecord]) -> _Rules:
    return [(rule_text(record.rule), record.strength, record.origin, record.enabled) for record in records]


def _parsed(rules: _Rules) -> list[RuleRecord]:
    return [RuleRecord(parse_rule(text), strength, origin, enabled) for text, strength, origin, enabled in rules]


def _any_record(text: str, strength: Strength, origin: Origin, enabled: bool) -> RuleRecord | LinkRuleRecord:
    rule = parse_any_rule(text)
    return LinkRuleRecord(rule, strength) if isinstance(rule, LinkRule) else RuleRecord(rule, strength, origin, enabled)
