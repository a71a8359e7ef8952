"""What commands print. Users' text is never read as markup or as a terminal's control codes."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from graphmend.services.cli.arguments import Format
from graphmend.services.progress import Progress

if TYPE_CHECKING:
    from graphmend.services.pipeline import Outcome

LISTED_PROPERTIES = 12


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: ascii(control[0])[1:-1], text)


def say(*lines: object) -> None:
    for line in lines:
        print(printable(str(line)))


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[object]], row_format: Format = Format.TABLE) -> None:
    if row_format is Format.JSON:
        print(json.dumps([dict(zip(columns, row, strict=True)) for row in rows], default=str, indent=1))
        return
    texts = [[_cell(value) for value in row] for row in rows]
    if row_format is Format.CSV:
        import polars as pl

        from graphmend.services.tables import safe_csv

        sys.stdout.write(safe_csv(pl.DataFrame(texts, schema=dict.fromkeys(columns, pl.String), orient="row")))
        return
    lines = [[printable(cell or "").replace("\n", "\\n") for cell in row] for row in (columns, *texts)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def _cell(value: object) -> str | None:
    if isinstance(value, dict | list | bool):
        return json.dumps(value, default=str, ensure_ascii=False)
    return None if value is None else str(value)


def print_outcome(outcome: "Outcome", store: str) -> None:
    from graphmend.services.summary import by_property

    properties = by_property(outcome.decisions, outcome.measures)
    holes, applied, suggested, skipped, apart = (
        int(properties[c].sum()) for c in ("holes", "applied", "suggested", "skipped", "apart")
    )
    say(*(f"Note: {note}" for note in outcome.notes))
    if not holes:
        say("There are no holes to fill.")
        return
    say(f"Of {holes:,} holes, {applied:,} were applied, {suggested:,} suggested and {skipped:,} skipped.", "")
    most = properties.sort("holes", descending=True, maintain_order=True).head(LISTED_PROPERTIES).to_dicts()
    rows = [
        (
            f"{p['label']}.{p['property']}",
            p["applied"],
            p["suggested"],
            p["skipped"],
            None if p["accuracy"] is None else f"{p['accuracy']:.0%}",
        )
        for p in most
    ]
    print_rows(["property", "applied", "suggested", "skipped", "right on hidden cells"], rows)
    say(*([f"and {len(properties) - len(most)} more properties"] if len(properties) > len(most) else []), "")
    least = outcome.settings.min_confidence
    if least == 0:
        say("With --min-confidence 0, every estimate was written, however unsure.")
    elif suggested > apart:
        say(
            f"Suggestions below {least:g} confidence were not written. "
            "Lower --min-confidence, or give numbers a --tolerance."
        )
    if apart:
        say(
            f"{apart:,} blanks are unlike the known cells and may have no true value. "
            "--fill COLUMN says that they have."
        )
    cell = outcome.decisions.sort("confidence", descending=True, nulls_last=True, maintain_order=True).row(
        0, named=True
    )
    where = ["--store", store]
    say("Next:", "  " + shlex.join(["graphmend", "explain", cell["label"], str(cell["row"]), cell["property"], *where]))
    say("  " + shlex.join(["graphmend", "undo", *where]))


class TerminalProgress(Progress):
    """A bar for each stage, if standard error is a terminal."""

    @contextmanager
    def stage(self, name: str, steps: int | None = None) -> Iterator[Callable[[], None]]:
        if not sys.stderr.isatty():
            yield lambda: None
            return
        from rich import console, progress

        columns = (progress.TextColumn("{task.description:<18}"), progress.BarColumn(), progress.TimeElapsedColumn())
        with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task(name, total=steps)
            yield lambda: bar.advance(task)
