"""The text of an explanation. Changes and records come here with their values already spelled."""

from collections.abc import Iterable, Sequence
from typing import Any

from graphmend.graph_schema.model.decision import Status
from graphmend.graph_schema.model.duplicates import SURVIVOR
from graphmend.graph_schema.phrases import counted
from graphmend.graph_schema.store.layouts.records import Record
from graphmend.services.summary import percent
from graphmend.services.templates import clipped, with_spaces_shown

Change = dict[str, Any]
Fact = tuple[str, object]
LONGEST_VALUE = 80
SHOWN_MEMBERS = 10
OF_CELLS = {
    Status.APPLIED: "graphmend wrote it",
    Status.SUGGESTED: "it is not written until someone accepts it",
    Status.SKIPPED: "the cell stays as it is",
    Status.ACCEPTED: "a person chose it",
    Status.REJECTED: "a person said that the cell stays as it is",
}
OF_LINKS = {
    Status.APPLIED: "graphmend added it",
    Status.SUGGESTED: "it is not added until someone accepts it",
    Status.ACCEPTED: "a person had it added",
    Status.REJECTED: "a person said that it is not to be added",
}
OF_DUPLICATES = {
    Status.SUGGESTED: "the records stay apart",
    Status.ACCEPTED: "a person said so, and the next run with --fix duplicates joins them",
}


def about_cell(cell: Change, own: Record, donors: Sequence[Record]) -> str:
    value = "has no value" if cell["value"] is None else f"= {cell['value']}"
    facts = [
        ("in place of", cell["old"] and with_spaces_shown(cell["old"])),
        ("status", cell["status"]),
        ("that is", OF_CELLS[cell["status"]]),
        ("flag", cell["flag"]),
        ("doubt", _chance(cell["doubt"], "the old value is wrong")),
        ("confidence", _chance(cell["confidence"], "this value is right")),
        ("90% interval", cell["interval"] and f"the truth lies from {cell['interval']}, nine times in ten"),
        ("or else", ", ".join(cell["alternatives"] or ()) or None),
        *((name, cell[name]) for name in ("reason", "rule", "method", "run", "reviewed")),
        ("record", _listed(own.values)),
        *(("evidence", _whole(_telling(donor, own, cell["property"]))) for donor in donors),
    ]
    return _text(f"{own.label} {own.name}: {cell['property']} {value}", facts)


def about_link(link: Change, ends: Sequence[Record]) -> str:
    """It has the `TRIPLE` by which links.csv names it."""
    said = "a person said that it is right" if link["reviewed"] else "the graph has it, and graphmend removes none"
    facts = [
        ("status", link["status"]),
        ("that is", OF_LINKS[link["status"]] if link["doubt"] is None else said),
        ("doubt", _chance(link["doubt"], "it is wrong")),
        ("confidence", _chance(link["confidence"], "the link is true")),
        *((name, link[name]) for name in ("reason", "rule", "run", "reviewed")),
        *((side, _whole(end)) for side, end in zip(("start", "end"), ends, strict=False) if end.values),
    ]
    return _text(f"{link['start']} -[{link['type']}]-> {link['end']}", facts)


def about_duplicate(member: Change, own: Record, others: Sequence[Record], merged_into: Record | None) -> str:
    """`merged_into` is None in a graph that graphmend did not load, which gets a relationship and loses no node."""
    applied = "graphmend linked them by SAME_AS"
    if merged_into:
        into = f"it into {merged_into.label} {merged_into.name}"
        applied = f"graphmend merged {'the others into it' if member['method'] == SURVIVOR else into}"
    facts = [
        ("status", member["status"]),
        ("that is", OF_DUPLICATES.get(member["status"], applied)),
        ("confidence", _chance(member["confidence"], "it belongs to this group")),
        *((name, member[name]) for name in ("reason", "rule", "entity", "run")),
        ("record", _listed(own.values)),
        *(("same as", _whole(other)) for other in others),
    ]
    rest = f" ({len(others)} are shown)" * (len(others) < member["others"])
    return _text(f"{own.label} {own.name}: the same thing as {counted(member['others'], 'other record')}{rest}", facts)


def _text(title: str, facts: Iterable[Fact]) -> str:
    return "\n".join([title, *(f"  {name:<13}{fact}" for name, fact in facts if fact)])


def _telling(donor: Record, own: Record, asked: str) -> Record:
    """A row of the same table is evidence by what it shares with the record, so the rest is left out."""
    if donor.label != own.label:
        return donor
    return donor._replace(values={n: v for n, v in donor.values.items() if n == asked or own.values.get(n) == v})


def _whole(record: Record) -> str:
    return f"{record.label} {record.name}: {_listed(record.values)}"


def _chance(chance: float | None, that: str) -> str | None:
    return None if chance is None else f"{percent(chance)} sure that {that}"


def _listed(values: dict[str, object]) -> str:
    return ", ".join(f"{name}={clipped(str(v), LONGEST_VALUE)}" for name, v in values.items() if v is not None)
