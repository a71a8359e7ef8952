"""Values that are spelled from the row's other cells, and so need not occur anywhere else.

A value may be cut out of another cell (a town from an airport's name) or put together from several (an e-mail
address). Both are learned from examples: each known value suggests recipes, and those that often work are kept.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from graphmend.graph_schema.columns.coded import Column, count_in, sample
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.schema import Field, ValueType, to_text
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.context import Context
from graphmend.imputer.proposers.evidence.source import Source
from graphmend.imputer.proposers.proposals import Voter
from graphmend.imputer.trials.view import View
from graphmend.rule_miner.matching.expectation import Votes

EXAMPLES = 300
"""Each is compared with each other cell of its row, in Python."""
MOST_COLUMNS = 48
"""Those with the most different values, which are likeliest to spell another."""
LEAST_HITS = 4
"""Fewer examples suggest the same recipe by coincidence."""
MOST_DONORS = 4_000
"""The known rows on which a recipe's strength is measured."""
TRIED_RECIPES, KEPT_RECIPES = 24, 6
"""The most suggested are tried on all the examples, and those that add most are kept."""
LONGEST_TEXT = 200
"""A longer one holds most short values somewhere by chance."""
STYLES: dict[str, tuple[Callable[[str], str], Callable[[pl.Series], pl.Series]]] = {
    "as it is": (str, lambda texts: texts),
    "in lower case": (str.lower, lambda texts: texts.str.to_lowercase()),
    "in upper case": (str.upper, lambda texts: texts.str.to_uppercase()),
    "with spaces": (lambda text: text.replace("_", " "), lambda texts: texts.str.replace_all("_", " ")),
    "without spaces": (lambda text: text.replace(" ", "_"), lambda texts: texts.str.replace_all(" ", "_")),
    "as a slug": (
        lambda text: text.lower().replace(" ", "-"),
        lambda t: t.str.to_lowercase().str.replace_all(" ", "-"),
    ),
}
LEAST_DISTINCT = 5
"""Groups tell fewer values as well, and those turn up in texts by chance."""
SECOND_OPINION = 0.05
"""The worth of an example that an earlier recipe gets right already."""
PRIOR_ROWS = 2.0
"""A recipe's record on one outline is drawn to its usual one by this many rows."""
VALUES_PER_ROW = 10
"""With more values in the column than this for each row, it is quicker to cut only those rows' texts."""


class Piece(NamedTuple):
    name: str
    style: str
    pattern: str = ""
    """If given, the piece is what its one group matches."""


Recipe = tuple[Piece | str, ...]


class SpelledSource(Source, frozen=True):
    recipe: Recipe

    def votes(self, view: View) -> Votes:
        """The vote is as strong as the recipe has proved on known rows whose text has the same outline."""
        graph, label, column = view.graph, self.field.label, view.graph.column(self.field)
        known = np.flatnonzero(column.known)
        rows = np.concatenate([view.cells, known[:: len(known) // MOST_DONORS + 1]])
        values = _cook(self.recipe, graph, label, rows)
        works = values.codes_in((texts := column.mapped("text", to_text)).domain) == texts.codes[rows]
        name = next(piece.name for piece in self.recipe if isinstance(piece, Piece))
        outlines = graph.read(label, rows, (), name).mapped("outline", _outline).codes
        outlines[~values.known] = -1
        asked, theirs = np.flatnonzero(values.known[: len(view.cells)]), outlines[len(view.cells) :]
        works = works[len(view.cells) :] & (theirs >= 0)
        usual = (works.sum() + 1 / 2) / ((theirs >= 0).sum() + 1)
        hits, trials = count_in(outlines[asked], theirs[works]), count_in(outlines[asked], theirs)
        return Votes(
            asked, values.take(asked), hits + PRIOR_ROWS * usual, trials + PRIOR_ROWS, np.full(len(asked), -1), label
        )


def _outline(values: pl.Series) -> pl.Series:
    """How many words a text has, and its last if it has several."""
    words = to_text(values).str.extract_all(r"[^\W_]+")
    return words.list.len().cast(pl.String) + words.list.slice(1).list.last().fill_null("")


def spelled_sources(context: Context, field: Field) -> list[Source]:
    return context.once(("spelled", field), lambda: list(_learned(context, field)))


def _learned(context: Context, field: Field) -> Iterator[Source]:
    graph, column = context.graph, context.graph.column(field)
    if context.profile[field].distinct < LEAST_DISTINCT:
        return
    known = np.flatnonzero(column.known)
    rows = known[sample(len(known), EXAMPLES)]
    wanted = to_text(column.take(rows).series())
    names = [
        f.name
        for f in context.schema.fields
        if f.label == field.label and f != field and context.profile[f].distinct > 1
    ]
    if context.schema.type_of(field) is not ValueType.TEXT:  # a number or a date can be cut only out of a text
        names = [name for name in names if context.schema.type_of(Field(field.label, name)) is ValueType.TEXT]
    if len(names) > MOST_COLUMNS:
        names = sorted(names, key=lambda name: -context.profile[Field(field.label, name)].distinct)[:MOST_COLUMNS]
    texts = {name: _texts(graph, field.label, name, rows).to_list() for name in names}
    suggested: Counter[Recipe] = Counter()
    for index, value in enumerate(wanted):
        cells = {name: text for name in names if (text := texts[name][index]) and len(text) <= LONGEST_TEXT}
        suggested.update([*_cuts(value, cells), *_joins(value, cells)])
    recipes = [recipe for recipe, count in suggested.most_common(TRIED_RECIPES) if count >= LEAST_HITS]
    hits = {
        recipe: (_cook(recipe, graph, field.label, rows).series() == wanted).fill_null(False).to_numpy()
        for recipe in recipes
    }
    missed = np.ones(len(rows), bool)
    for number in range(1, min(KEPT_RECIPES, len(hits)) + 1):
        best = max(hits, key=lambda recipe: (hits[recipe] & missed).sum() + SECOND_OPINION * hits[recipe].sum())
        missed &= ~hits.pop(best)
        read = " and ".join(dict.fromkeys(piece.name for piece in best if isinstance(piece, Piece)))
        way = "as in other rows" if number == 1 else f"in one of the ways that other rows show (no. {number})"
        yield SpelledSource(Voter(f"the text of this row's {read}, used {way}"), field, best)


def _cuts(value: str, cells: dict[str, str]) -> Iterator[Recipe]:
    """Patterns that find the value in a longer cell by what stands before it, and by its length or what follows."""
    folded = value.lower()
    for name, cell in cells.items():
        if len(cell) <= len(value) or folded not in cell.lower().replace("_", " "):
            continue
        for style, (restyle, _) in STYLES.items():
            if found := re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text := restyle(cell)):
                before, after = text[: found.start()], text[found.end() :]
                marks = {re.search(mark, before)[0] for mark in (r".?$", r"[^\W_]*[\W_]*$")}  # type: ignore[index]
                starts = (
                    [f"^{skip}{_escaped(mark)}" for mark in sorted(marks) for skip in (".*?", ".*")]
                    if before
                    else ["^"]
                )
                follower = re.match(r"[\W_]*[^\W_]*", after)[0]  # type: ignore[index]
                ends = [f"(.+?){_escaped(follower)}", f"(.+?){_escaped(after[0])}"] if after else ["(.+)$"]
                ends.append(rf"([^ ]+(?: [^ ]+){{{value.count(' ')}}})")
                ends.append(rf"(.+)(?: [^ ]+){{{after.count(' ')}}}$")
                yield from ((Piece(name, style, start + end),) for start in starts for end in dict.fromkeys(ends))
                break
        else:
            if cell.startswith(value):
                yield (Piece(name, "as it is", f"^(.{{{len(value)}}})"),)


def _joins(value: str, cells: dict[str, str]) -> Iterator[Recipe]:
    """The value as other cells with fixed text between them. A lone letter may be a cell's initial."""
    folded = _folded(value)
    inside = [name for name, cell in cells.items() if len(cell) > 1 and _folded(cell) in folded]
    parts: list[Piece | str] = [value]
    for name in sorted(inside, key=lambda name: -len(cells[name])):
        for style, (restyle, _) in STYLES.items():
            text = restyle(cells[name])
            place = next((i for i, part in enumerate(parts) if isinstance(part, str) and text in part), None)
            if place is not None:
                before, _, after = str(parts[place]).partition(text)
                parts[place : place + 1] = [part for part in (before, Piece(name, style), after) if part]
                break
    if parts == [value] or parts == [Piece(inside[0], "as it is")]:
        return
    yield tuple(parts)
    if isinstance(lead := parts[0], str) and len(lead.rstrip("._-")) == 1:
        style = "in lower case" if lead.islower() else "in upper case"
        for name in (name for name, cell in cells.items() if cell[0].lower() == lead[0].lower()):
            yield (Piece(name, style, "^(.)"), lead[1:], *parts[1:])


def _folded(text: str) -> str:
    return text.lower().replace("_", " ").replace("-", " ")


def _escaped(text: str) -> str:
    return pl.escape_regex(text)


def _texts(graph: EncodedGraph, label: str, name: str, rows: Positions) -> pl.Series:
    return to_text(graph.read(label, rows, (), name).series())


def _cook(recipe: Recipe, graph: EncodedGraph, label: str, rows: Positions) -> Column:
    def cut(piece: Piece, values: pl.Series) -> pl.Series:
        texts = STYLES[piece.style][1](to_text(values))
        return texts.str.extract(piece.pattern).str.strip_chars().replace("", None) if piece.pattern else texts

    def of(piece: Piece) -> Column:
        column = graph.read(label, rows, (), piece.name)
        if len(column.domain) > VALUES_PER_ROW * len(rows):
            return Column.of(cut(piece, column.series()))
        return column.mapped(piece, partial(cut, piece))

    if len(recipe) == 1 and isinstance(recipe[0], Piece):
        return of(recipe[0])
    parts = (piece if isinstance(piece, str) else of(piece).series() for piece in recipe)
    return Column.of(reduce(lambda whole, part: whole + part, parts, pl.Series([""] * len(rows), dtype=pl.String)))
