"""The results of a job's steps. Each is an archive of Arrow, NumPy and MessagePack, so reading one runs no code.

A result is read back by the annotations of its type.
"""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any, get_args, get_type_hints
from zipfile import ZipFile

import numpy as np
import polars as pl
from msgspec import Raw, msgpack

from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.link_rule import LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.parser import parse_any_rule
from graphmend.graph_schema.rules.rule import Origin, RuleRecord, Strength
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.spill import spilled
from graphmend.imputer.imputing import Assessment, Imputed
from graphmend.imputer.scoring.beliefs import Beliefs
from graphmend.services.executors.celery.jobs import Job
from graphmend.services.executors.celery.record import name_of
from graphmend.services.jobs.label_steps import ByField
from graphmend.services.jobs.results import Asked, Learned, MineResult, Saved, SnapshotResult
from graphmend.services.jobs.step_graph import FINDING, Plan, Stage, Step
from graphmend.services.kinds.finder import Found
from graphmend.services.prepared_graph import PreparedGraph

TYPES: dict[Stage, Any] = {
    Stage.SNAPSHOT: SnapshotResult,
    Stage.MINE: MineResult,
    **{step.stage: Found for step in FINDING.values()},
    Stage.HOLES: list[Field],
    Stage.ASSESS: Assessment,
    Stage.PLAN: Plan,
    Stage.PROPOSE: ByField,
    Stage.CHOOSE: Beliefs,
    Stage.DECIDE: Imputed,
    Stage.WRITE: Learned,
    Stage.READ: PreparedGraph,
    Stage.ASK: Asked,
    Stage.SAVE: Saved,
}
HOLDING_RULES = (SnapshotResult, MineResult, Found, Imputed, Learned, Asked)
"""msgspec cannot tell a rule's parts apart, so rules are saved as text, and these types field by field."""
KEPT_ON_DISK = (Stage.WRITE, Stage.SAVE)
"""Together their tables grow with the whole graph."""
REST = "rest.msgpack"
"""All of a result but its tables and arrays."""


class SavedResults(dict[Step, Any]):
    """A result is read on first use."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def save(self, step: Step, result: Any) -> None:
        with self._job.work.open(self._place(step), "wb") as file, ZipFile(file, "w") as archive:
            archive.writestr(REST, msgpack.encode(_plain(result), enc_hook=partial(_add_member, archive)))

    def __missing__(self, step: Step) -> Any:
        with self._job.work.open(self._place(step), "rb") as file, ZipFile(file) as archive:
            decode = partial(msgpack.decode, dec_hook=partial(_read_member, archive, step.stage in KEPT_ON_DISK))
            return self.setdefault(step, _typed(Raw(archive.read(REST)), TYPES[step.stage], decode))

    def _place(self, step: Step) -> str:
        return f"{self._job.folder}/{name_of(step)}.zip"


def _plain(value: Any) -> object:
    if isinstance(value, RuleRecord | LinkRuleRecord):
        return rule_text(value.rule), value.strength, value.origin, value.enabled
    if isinstance(value, HOLDING_RULES):
        return [_plain(getattr(value, name)) for name in get_type_hints(type(value))]
    if isinstance(value, dict) and all(isinstance(item, Found) for item in value.values()):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _typed(raw: Raw, kind: Any, decode: Any) -> Any:
    if kind in (list[RuleRecord], Sequence[RuleRecord | LinkRuleRecord]):
        return [_rule_record(*rule) for rule in decode(raw, type=list[tuple[str, Strength, Origin, bool]])]
    if kind == dict[Kind, Found]:
        return {key: _typed(item, Found, decode) for key, item in decode(raw, type=dict[Kind, Raw]).items()}
    for holder in set(HOLDING_RULES) & {kind, *get_args(kind)}:
        fields = decode(raw, type=list[Raw] | None)
        return fields and holder(*map(partial(_typed, decode=decode), fields, get_type_hints(holder).values()))
    return decode(raw, type=kind)


def _rule_record(text: str, strength: Strength, origin: Origin, enabled: bool) -> RuleRecord | LinkRuleRecord:
    rule = parse_any_rule(text)
    return LinkRuleRecord(rule, strength) if isinstance(rule, LinkRule) else RuleRecord(rule, strength, origin, enabled)


def _add_member(archive: ZipFile, value: Any) -> object:
    if isinstance(value, np.generic):
        return value.item()
    name, content = str(len(archive.filelist)), io.BytesIO()
    value.write_ipc(content) if isinstance(value, pl.DataFrame) else np.save(content, value, allow_pickle=False)
    archive.writestr(name, content.getbuffer())
    return name


def _read_member(archive: ZipFile, may_spill: bool, kind: type, name: str) -> object:
    if kind is not pl.DataFrame:
        return np.load(io.BytesIO(archive.read(name)))
    frame = pl.read_ipc(archive.read(name))
    return spilled(frame) if may_spill else frame
