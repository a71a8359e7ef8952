"""What to do next: only steps whose effect this run has worked out, each as a command that runs as it is."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Status
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.phrases import counted, plain_number
from graphmend.graph_schema.store.layouts import layout_of
from graphmend.imputer.decisions.prospects import Prospect
from graphmend.services.jobs.request import NOTHING, Clean, Impute
from graphmend.services.jobs.request_fields import as_arguments, given_options
from graphmend.services.outcome import Advice, Outcome

MOST_OF_AN_OPTION = 3
"""The columns that would gain most. Once their advice is followed, the next ones come."""
ABOUT_SOURCES = ("sources", "encoding", "date_order", "decimal", "replace", "corrected", "dry_run")
"""Options whose effect the store holds already, so a run on the store needs none of them."""
IS_SURE = (pl.col("status") == Status.SUGGESTED.value) & (pl.col("cause") == Cause.WITHHELD.value)
WRITING = {
    Kind.HOLES: ("Write the values that are sure", "Fills", "blank"),
    Kind.ERRORS: ("Write the repairs that are sure", "Repairs", "value"),
    Kind.LINKS: ("Add the links that are sure", "Adds", "link"),
    Kind.DUPLICATES: ("Merge the duplicates that are sure", "Merges", "record"),
}


class _Step(NamedTuple):
    title: str
    effect: str
    options: dict[str, Any]
    """Those that differ from the run's."""


def advise(request: Clean | Impute, outcome: Outcome, prospects: list[Prospect], *, is_kept: bool) -> list[Advice]:
    """A run that `is_kept` has left a store. With --reuse, a second run would not look at the same cells again."""
    if request.settings.reuse or request.is_dry:
        return []
    options = given_options(request)
    lacks_apply = layout_of(outcome.prepared.snapshot.schema).needs_apply and not request.apply
    steps = list(_writing_sure_ones(request, outcome, lacks_apply))
    if Kind.HOLES in request.settings.fix and not lacks_apply:
        steps += _filling_more(request, prospects)
    return [
        Advice(title, effect, _command(request, options | changed) if is_kept else _call(options | changed))
        for title, effect, changed in steps
    ]


def _writing_sure_ones(request: Clean | Impute, outcome: Outcome, lacks_apply: bool) -> Iterator[_Step]:
    fixed = [] if lacks_apply else [kind for kind in request.settings.fix if kind != NOTHING]
    found = {Kind.HOLES: outcome.decisions} | {kind: listed.changes for kind, listed in outcome.listed.items()}
    for kind in (kind for kind in outcome.kinds if kind in found):
        told = found[kind].select(pl.selectors.by_name("status", "cause", "confidence", "entity", require_all=False))
        if len(sure := told.filter(IS_SURE)):
            title, verb, noun = WRITING[kind]
            into = f" into {sure['entity'].n_unique():,}" if kind is Kind.DUPLICATES else ""
            effect = f"{verb} {counted(len(sure), noun)}{into}. {_risk(float((1 - sure['confidence']).sum()))}"
            yield _Step(title, effect, {"fix": (*fixed, kind.value)} | ({"apply": True} if lacks_apply else {}))


def _filling_more(request: Clean | Impute, prospects: list[Prospect]) -> Iterator[_Step]:
    settings, most_first = request.settings, sorted(prospects, key=lambda prospect: -prospect.fills)
    for option in ("tolerance", "fill", "min_confidence"):
        for _, field, amount, fills, wrong in [p for p in most_first if p.option == option][:MOST_OF_AN_OPTION]:
            effect, shown = f"Fills about {counted(fills, 'more blank')}.", plain_number(amount or 0)
            if option == "tolerance":
                title = f"If an error of up to {shown} in {field} does no harm, write its estimates"
                tolerances = settings.tolerance | {str(field): amount}
                yield _Step(title, f"{effect} {_risk(wrong, 'further off')}", {option: tolerances})
            elif option == "fill":
                title = f"If the unclear blanks of {field} should have a value, say so"
                yield _Step(title, f"{effect} {_risk(wrong)}", {option: (*settings.fill, str(field))})
            elif set(settings.fix) == {Kind.HOLES}:  # or it would write more of the other kinds too
                yield _Step(
                    f"Write the values that are {amount:.0%} sure", f"{effect} {_risk(wrong)}", {option: amount}
                )


def _risk(expected: float, wrong: str = "wrong") -> str:
    return f"Expect about {round(expected):,} of them to be {wrong}." if expected >= 0.5 else f"Likely none is {wrong}."


def _command(request: Clean | Impute, options: Mapping[str, Any]) -> str:
    """It names the store and not the sources, which may have changed, be in memory, or hold a password."""
    kept = {name: value for name, value in options.items() if name not in (*ABOUT_SOURCES, "store")}
    return shlex.join(["graphmend", request.kind, *as_arguments(type(request), {"store": request.location} | kept)])


def _call(options: Mapping[str, Any]) -> str:
    """For `graphmend.clean` without `out` or `store`. Each call starts from the data."""

    def plain(value: object) -> object:
        return list(map(plain, value)) if isinstance(value, tuple) else str(value) if isinstance(value, str) else value

    named = (f", {name}={plain(value)!r}" for name, value in options.items() if name not in ("sources", "out"))
    return f"graphmend.clean(data{''.join(named)})"
