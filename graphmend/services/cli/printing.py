"""What commands print. Users' text is never read as markup or as a terminal's control codes."""

import json
import math
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from graphmend.services.cli.arguments import Format
from graphmend.services.jobs.progress import Progress

if TYPE_CHECKING:
    from graphmend.graph_schema.model.verdict import ColumnVerdict
    from graphmend.services.outcome import Outcome

LISTED_PROPERTIES = 12


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: ascii(control[0])[1:-1], text)


def say(*lines: object) -> None:
    for line in lines:
        print(printable(str(line)))


def print_rows(columns: Sequence[str], rows: Sequence[Sequence[object]], row_format: Format = Format.TABLE) -> None:
    if row_format is Format.JSON:
        print(json.dumps([_for_json(dict(zip(columns, row, strict=True))) for row in rows], indent=1))
        return
    texts = [[_cell(value) for value in row] for row in rows]
    if row_format is Format.CSV:
        import polars as pl

        from graphmend.services.tables import safe_csv

        sys.stdout.write(safe_csv(pl.DataFrame(texts, schema=dict.fromkeys(columns, pl.String), orient="row")).decode())
        return
    lines = [[printable(cell or "").replace("\n", "\\n") for cell in row] for row in (columns, *texts)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def _cell(value: object) -> str | None:
    if isinstance(value, dict | list | bool):
        return json.dumps(_for_json(value), ensure_ascii=False)
    return None if value is None else value.hex() if isinstance(value, bytes | bytearray) else str(value)


def _for_json(value: object) -> object:
    """What JSON has no spelling for becomes text."""
    if isinstance(value, dict):
        return {str(name): _for_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_for_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return value if value is None or isinstance(value, str | int | float) else str(value)


def print_outcome(outcome: "Outcome", store: str) -> None:
    say(*(f"Note: {note}" for note in outcome.notes))
    if outcome.looked_for_holes:
        _print_holes(outcome)
    print_other_kinds(outcome)
    print_advice(outcome)
    if commands := _next_commands(outcome):
        say("", "Next:", *("  " + shlex.join(["graphmend", *command, "--store", store]) for command in commands))


def print_other_kinds(outcome: "Outcome") -> None:
    for kind, listed in outcome.listed.items():
        if kind in outcome.kinds:
            say(*[""] * (len(outcome.decisions) > 0), listed.headline, *(f"  {note}" for note in listed.notes))


def print_advice(outcome: "Outcome") -> None:
    if outcome.advice:
        say("", "To mend more, take one of these steps, and then go by what it prints.")
    for advice in outcome.advice:
        say("", f"{advice.title}. {advice.effect}", f"  {advice.command}")


def _print_holes(outcome: "Outcome") -> None:
    from graphmend.graph_schema.model.schema import Field
    from graphmend.services.summary import by_group, count_statuses, headline, on_hidden_cells, why_left

    decisions, properties = outcome.decisions, by_group(outcome.decisions, "label", "property")
    if (own := count_statuses(decisions)) == outcome.totals:
        say(headline(own))
    else:
        say(f"This run: {headline(own) if len(decisions) else 'There are no new holes to fill.'}")
        say(f"With earlier runs and reviews: {headline(outcome.totals)}")
    if decisions.is_empty():
        return
    rows = []
    for p in properties.head(LISTED_PROPERTIES).to_dicts():
        field = Field(p["label"], p["property"])
        measured, tolerance = outcome.measures.get(field), outcome.prepared.config.column(field).tolerance
        tried = measured and "{} (always taking {})".format(*on_hidden_cells(measured, tolerance or 0))
        rows.append((field, p["applied"], p["suggested"], p["skipped"], tried))
    say("")
    print_rows(["column", "applied", "suggested", "skipped", "tested on hidden known cells"], rows)
    say(
        *([f"and {len(properties) - len(rows)} more columns, with fewer holes"] if len(properties) > len(rows) else []),
        "",
    )
    if outcome.settings.min_confidence == 0:
        but = ", except as follows" if properties["suggested"].sum() else ""
        say(f"With --min-confidence 0, every estimate was written, however unsure{but}.")
    for left in why_left(decisions, outcome.settings.min_confidence):
        say(f"{left.holes:,} left empty in {left.where}:", f"  {left.cause}")
    print_verdicts(outcome.verdicts, LISTED_PROPERTIES)


def _next_commands(outcome: "Outcome") -> list[list[str]]:
    import polars as pl

    from graphmend.graph_schema.model.kinds import Kind
    from graphmend.graph_schema.store.layouts import layout_of

    repairs = [outcome.listed[Kind.ERRORS].changes.filter(kind="errors")] if Kind.ERRORS in outcome.listed else []
    commands, about_cells = [], [cells for cells in (outcome.decisions, *repairs) if len(cells)]
    for cells in about_cells[:1]:
        order = (cells["status"] == "applied", "confidence")
        ranked = cells.select(pl.arg_sort_by(*order, descending=True, nulls_last=True, maintain_order=True))
        cell = cells.row(ranked.item(0, 0), named=True)
        row = str(cell[layout_of(outcome.prepared.snapshot.schema).address])
        commands.append(["explain", cell["label"], row, cell["property"]])
    everything = [outcome.decisions, *(listed.changes for listed in outcome.listed.values())]
    for name, status in (("review", "suggested"), ("undo", "applied")):
        commands += [[name]] * any((frame["status"] == status).any() for frame in everything)
    return commands


def print_verdicts(verdicts: "list[ColumnVerdict]", most: int | None = None) -> None:
    from graphmend.services.summary import by_urgency, question_about

    if not verdicts:
        return
    rows = [(found.field, f"{found.holes:,}", found.verdict, found.evidence) for found in by_urgency(verdicts)[:most]]
    say("")
    print_rows(["column", "blanks", "verdict", "because"], rows)
    say(*([f"and {len(verdicts) - len(rows)} more, which `graphmend profile` lists"] if verdicts[len(rows) :] else []))
    if question := question_about(verdicts):
        say("", question.text, *(f"  {answer + ':':<29}{option}" for answer, option in question.answers))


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
