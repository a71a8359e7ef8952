"""What the steps of a job leave for each other in its folder."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.model.verdict import ColumnVerdict
from graphmend.graph_schema.rules.parser import parse_rule
from graphmend.graph_schema.rules.rule import Origin, RuleRecord, Strength
from graphmend.graph_schema.rules.text import rule_text
from graphmend.graph_schema.store.journal.provenance import Run
from graphmend.imputer.imputing import Imputed
from graphmend.imputer.models import Models
from graphmend.imputer.trials.measures import Measured
from graphmend.services.jobs.frozen import Frozen
from graphmend.services.jobs.outcome import Prepared

_Rules = list[tuple[str, Strength, Origin, bool]]


@dataclass(frozen=True)
class Handover:
    """A file is read only after the step that wrote it is recorded as done, so a half-written one does no harm."""

    folder: Path

    def save_start(self, prepared: Prepared, run: Run, notes: list[str]) -> None:
        prepared.frozen.save(self.folder / "snapshot")
        self._save("stored", _spelled(prepared.rules))
        self._save("models", prepared.models)
        self._save("run", (run, notes))

    def frozen(self) -> Frozen:
        return Frozen.open(self.folder / "snapshot")

    def stored_rules(self) -> list[RuleRecord]:
        return self._rules("stored")

    def models(self) -> Models | None:
        models: Models | None = msgspec.msgpack.decode(self._read("models"))
        return models

    def run(self) -> tuple[Run, list[str]]:
        """The run, and the notes about its sources."""
        return msgspec.msgpack.decode(self._read("run"), type=tuple[Run, list[str]])

    def save_mined(self, rules: list[RuleRecord]) -> None:
        self._save("mined", _spelled(rules))

    @property
    def is_mined(self) -> bool:
        return (self.folder / "mined.msgpack").exists()

    def rules(self) -> list[RuleRecord]:
        return self._rules("mined" if self.is_mined else "stored")

    def save_imputed(self, imputed: Imputed) -> None:
        imputed.decisions.write_ipc(self.folder / "decisions.arrow")
        self._save("imputed", (list(imputed.measures.items()), imputed.models, imputed.verdicts))
        self._save("cited", _spelled(imputed.cited))

    def imputed(self) -> Imputed:
        measures, models, verdicts = msgspec.msgpack.decode(
            self._read("imputed"), type=tuple[list[tuple[Field, Measured]], Models, list[ColumnVerdict]]
        )
        return Imputed(
            pl.read_ipc(self.folder / "decisions.arrow"), dict(measures), models, self._rules("cited"), verdicts
        )

    def _rules(self, name: str) -> list[RuleRecord]:
        rules = msgspec.msgpack.decode(self._read(name), type=_Rules)
        return [RuleRecord(parse_rule(text), strength, origin, enabled) for text, strength, origin, enabled in rules]

    def _save(self, name: str, value: object) -> None:
        (self.folder / f"{name}.msgpack").write_bytes(msgspec.msgpack.encode(value, enc_hook=np.generic.item))

    def _read(self, name: str) -> bytes:
        return (self.folder / f"{name}.msgpack").read_bytes()


def _spelled(records: list[RuleRecord]) -> _Rules:
    return [(rule_text(record.rule), record.strength, record.origin, record.enabled) for record in records]
