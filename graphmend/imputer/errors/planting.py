"""Trials with known answers: errors like those that were found, planted in the cleaned graph."""

from typing import NamedTuple

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from graphmend.graph_schema.columns.precision import conform
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.model.schema import Field, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.errors.case import Case, texts_at
from graphmend.imputer.errors.slips import number_in

LEAST_PLANTED = 300
"""In the whole graph. Where fewer errors were found, each is planted several times."""
MOST_PLANTED = 0.08
"""The share of a column. More would bury the evidence."""


class Planted(NamedTuple):
    case: Case
    truths: dict[Field, pl.DataFrame]
    """The `position` of each planted error, and the `truth`."""


def plant(cleaned: Case, found: dict[Field, pl.DataFrame], round_number: int) -> Planted:
    """`found` has the `old`, `value` and `fault` of real errors. Each planted one imitates one of its column."""
    context, graph = cleaned.context, cleaned.cleaned
    repeats = max(LEAST_PLANTED / sum(map(len, found.values())), 1)
    observed, evidence, blanked, truths = graph, graph, {}, {}
    for field, errors in found.items():
        random, column = context.random(field, f"planting {round_number}"), graph.column(field)
        known = np.flatnonzero(column.known)
        cells = random.choice(known, min(round(repeats * len(errors)), int(MOST_PLANTED * len(known))), replace=False)
        models = errors[random.integers(len(errors), size=len(cells))]
        right, others = (texts_at(column, at) for at in (cells, random.choice(known, len(cells))))
        spoiled = [_imitate(*texts) for texts in zip(right, others, models.iter_rows(), strict=True)]
        values = conform(pl.Series(spoiled, dtype=pl.String), context.profile[field])
        differs = (to_text(values) != right).fill_null(False).to_numpy()
        placeholders: Positions = cells[differs & (models["fault"] == Fault.PLACEHOLDER).to_numpy()]
        observed = observed.filling(field, cells[differs], values.filter(differs))
        evidence = evidence.filling(field, cells[differs], values.filter(differs)).hiding(field, placeholders)
        blanked[field] = placeholders
        truths[field] = pl.DataFrame({"position": cells, "truth": right}).filter(differs)
    return Planted(Case(context, observed, evidence, blanked), truths)


def _imitate(text: str, other: str, model: tuple[str, str | None, str]) -> str:
    old, value, fault = model
    if fault in (Fault.PLACEHOLDER, Fault.OUTLIER, Fault.DANGLING):
        return old
    if fault == Fault.CASE:
        return text.upper() if text != text.upper() and old.isupper() else text.swapcase()
    if fault == Fault.SCALE and (seen := number_in(old)) and (meant := number_in(value or "")) and number_in(text):
        return f"{float(text) * seen / meant:.12g}"
    if fault in (Fault.TYPO, Fault.SPACING, Fault.VARIANT, Fault.STRAY_TEXT) and value and text and value != old:
        edit = next(iter(Levenshtein.editops(value, old)))
        at = edit.src_pos % len(text)
        typed = "" if edit.tag == "delete" else old[edit.dest_pos]
        return text[:at] + typed + text[at + (edit.tag != "insert") :]
    return other
