"""What has become of each stored decision. A run finds that out before it starts, and changes nothing until it ends."""

import logging
from dataclasses import dataclass
from enum import StrEnum

import msgspec
import numpy as np
import polars as pl

from graphmend.graph_schema.model.config import Config, declared_values
from graphmend.graph_schema.model.decision import REVIEWED, Cause, Flag, Method, Status
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import CellState, Snapshot
from graphmend.graph_schema.model.verdict import Verdict
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.rules import read_rules
from graphmend.graph_schema.store.journal.snapshots import NEEDED, positions_by_field
from graphmend.services.recheck import fingerprints
from graphmend.services.recheck.fingerprints import RuleReads, parsed_rule, stored_part

log = logging.getLogger(__name__)
CHECKED = [
    *NEEDED,
    "reviewed",
    "confidence",
    "cause",
    "method",
    "rule",
    "donors",
    "donor_labels",
    "fingerprint",
    "flag",
]
"""What is read of each stored decision, besides its cell."""
IS_APPLIED = pl.col("status") == Status.APPLIED.value
IS_PREVIEWED = (pl.col("status") == Status.SUGGESTED.value) & pl.col("cause").eq_missing(Cause.WITHHELD.value)


class Revisit(StrEnum):
    """Which of the holes that earlier runs looked at a run looks at again."""

    OUTDATED = "outdated"
    """Those whose evidence has changed."""
    UNFILLED = "unfilled"
    """Also all that are still empty."""
    ALL = "all"
    """The filled ones too. The run then takes the place of all earlier ones."""


class Finding(StrEnum):
    STANDS = "stands"
    OUTDATED = "outdated"
    """Its evidence has changed, or the user has since said otherwise."""
    OBSOLETE = "obsolete"
    """Its element is gone, or someone else has changed its cell."""


@dataclass(frozen=True)
class Findings:
    revisit: Revisit
    cells: pl.DataFrame
    """The stored decisions that the run must know of, with `table`, `position`, `finding` and `in_scope`.

    An accepted one has the `flag` and the `fingerprint` that it should get, and is listed only if it needs either.
    """

    def outdated_values(self, *, changes_values: bool) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Those that the run replaces or withdraws, and those that it may not touch and only flags."""
        outdated = self.cells.filter(IS_APPLIED, finding=Finding.OUTDATED)
        may_change = pl.col("in_scope") & changes_values
        return outdated.filter(may_change), outdated.filter(~may_change)


def recheck(
    store: Store, snapshot: Snapshot, stored: pl.DataFrame, config: Config, revisit: Revisit, scope: set[Field]
) -> tuple[Snapshot, Findings]:
    """The snapshot with the holes that the run is to look at. `stored` comes from `read_with_journal`."""
    is_reviewed, known = pl.col("status").is_in(REVIEWED), read_columns(store)
    in_scope = pl.format("{}.{}", "table", "property").is_in([str(field) for field in scope]).fill_null(False)
    others = stored.clear()
    if snapshot.is_excerpt:  # it has the evidence only for what it is asked about
        is_asked = in_scope & _is_own(snapshot, stored)
        stored, others = stored.filter(is_asked), stored.filter(~is_asked, "is_in_force", IS_APPLIED)
    is_obsolete = pl.when(is_reviewed).then(pl.col("position").is_null()).otherwise(~pl.col("is_in_force"))
    # A run that makes all suggestions anew need not check them.
    checked = stored.filter(~is_obsolete, ~is_reviewed, IS_APPLIED | (revisit is Revisit.OUTDATED))
    standing = _not_overruled(store, snapshot, checked, config)
    standing = with_same_evidence(snapshot, standing, IS_APPLIED | IS_PREVIEWED, others, known)
    outdated = checked.join(standing, on="id", how="anti")
    accepted = _with_flags(snapshot, stored.filter("is_in_force", status=Status.ACCEPTED), known)
    found = {
        Finding.STANDS: pl.concat([standing.filter(IS_APPLIED | IS_PREVIEWED), accepted]),
        Finding.OUTDATED: outdated,
        Finding.OBSOLETE: stored.filter(is_obsolete),
    }
    log.info("Of %d stored decisions, %d are outdated", len(stored), len(outdated))
    cells = pl.concat(part.with_columns(finding=pl.lit(finding.value)) for finding, part in found.items())
    cells = cells.with_columns(in_scope=in_scope)
    reopened = checked if revisit is Revisit.ALL else outdated.filter(IS_APPLIED)
    snapshot = snapshot.marking(CellState.BLANK, positions_by_field(reopened))
    snapshot = snapshot.marking(CellState.ANSWERED, positions_by_field(standing.filter(~IS_APPLIED)))
    return snapshot, Findings(revisit, cells)


def _is_own(snapshot: Snapshot, stored: pl.DataFrame) -> pl.Series:
    is_own = pl.repeat(False, len(stored), eager=True)
    for (label,), part in stored.select("table", "position").with_row_index().drop_nulls().group_by("table"):
        is_own.scatter(part["index"], snapshot.is_own(label)[part["position"].to_numpy()])
    return is_own


def read_columns(store: Store) -> dict[int, str]:
    """The columns that each run saw, by the hash with which a fingerprint starts."""
    found = store.run("MATCH (r:CleaningRun) WHERE r.columns <> '' RETURN DISTINCT r.columns")
    return {fingerprints.columns_hash(columns): columns for (columns,) in found}


def with_same_evidence(
    snapshot: Snapshot, cells: pl.DataFrame, is_written: pl.Expr, others: pl.DataFrame, known: dict[int, str]
) -> pl.DataFrame:
    """The cells whose fingerprint holds. They may rest on the values of `others`, and on each other's."""
    cells = cells.filter(stored_part("columns").is_in(list(known)))
    holds = (pl.col("evidence") == stored_part("evidence")) & (
        (stored_part("accepted") == 0) | (pl.col("accepted") == stored_part("accepted"))
    )
    settled = cells.clear()
    while len(cells):
        written = pl.concat([others, settled.filter(is_written), cells.filter(is_written)], how="diagonal_relaxed")
        now = _with_parts(snapshot, cells, written, known)
        cells = now.filter(holds).drop(fingerprints.PARTS)
        if now.filter(~holds, is_written).is_empty():
            break
        # Only a rule reads what graphmend wrote.
        settled = pl.concat([settled, cells.filter(~fingerprints.BY_RULE.fill_null(False))])
        cells = cells.filter(fingerprints.BY_RULE)
    return pl.concat([settled, cells])


def _with_parts(snapshot: Snapshot, cells: pl.DataFrame, written: pl.DataFrame, known: dict[int, str]) -> pl.DataFrame:
    """Add the parts of each fingerprint as they are now, over the columns that there were when it was taken."""
    groups = cells.group_by(stored_part("columns").alias("seen"), maintain_order=True)
    return pl.concat(
        part.hstack(fingerprints.take_fingerprints(snapshot, part, written, known[seen])) for (seen,), part in groups
    )


def _not_overruled(store: Store, snapshot: Snapshot, cells: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Leave out the decisions against which the user has spoken: by switching a rule off, or about the blanks."""
    if cells.is_empty():
        return cells
    schema, kept = snapshot.schema, []
    switched_off = {part for record in read_rules(store) if not record.enabled for part in record.rule.dependencies}
    for (label, name), part in cells.group_by("table", "property", maintain_order=True):
        field, positions = Field(label, name), part["position"].to_numpy()
        declared = config.column(field)
        is_overruled = np.full(len(part), declared.blanks == "meant")
        for other, given in ((Field(label, other), given) for other, given in declared.meant_if.items()):
            values = snapshot.values(other).gather(positions)
            is_overruled |= values.is_in(declared_values(schema, other, given).implode()).fill_null(True).to_numpy()
        if declared.blank_is is not None:
            is_overruled |= part["value"].ne_missing(to_text(declared_values(schema, field, declared.blank_is))[0])
        is_overruled &= part["blank"].ne_missing(Verdict.MEANT.value).to_numpy()
        for text in part["rule"].drop_nulls().unique() if switched_off else ():
            if RuleReads.of(schema, parsed_rule(text), field).uses_any(switched_off):
                is_overruled |= part["rule"].eq_missing(text).to_numpy()
        kept.append(part.filter(~is_overruled))
    return pl.concat(kept)


def _with_flags(snapshot: Snapshot, accepted: pl.DataFrame, known: dict[int, str]) -> pl.DataFrame:
    """An accepted value is flagged while its row differs. One with nothing to compare starts from the row as it is."""
    if accepted.is_empty():
        return accepted
    columns, nothing = fingerprints.columns_of(snapshot.schema), accepted.clear()
    rows = accepted.with_columns(method=pl.lit(Method.DECLARED.value))  # so that no evidence is read
    present = fingerprints.as_text(fingerprints.take_fingerprints(snapshot, rows, nothing, columns))
    # After a column was dropped or renamed, every row would seem to have changed.
    comparable = [
        (seen, label)
        for seen, text in known.items()
        for label, names in msgspec.json.decode(text, type=fingerprints.Columns).items()
        if label in snapshot.schema.tables and set(names) <= snapshot.schema.tables[label].properties.keys()
    ]
    is_comparable = pl.format("{} {}", stored_part("columns"), "table").is_in(
        [f"{s} {label}" for s, label in comparable]
    )
    rows = rows.with_columns(present=present, is_comparable=is_comparable.fill_null(False))
    parts = [rows.filter(~pl.col("is_comparable")).with_columns(fingerprint="present")]
    if len(compared := rows.filter("is_comparable")):
        differs = pl.col("own_row") != stored_part("own_row")
        now = _with_parts(snapshot, compared, nothing, known).filter(differs | pl.col("flag").is_not_null())
        parts.append(now.with_columns(flag=pl.when(differs).then(pl.lit(Flag.ROW_CHANGED.value))))
    return pl.concat(part.select(accepted.columns) for part in parts)
