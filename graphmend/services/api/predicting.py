"""`graphmend.predict`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.store import open_store
from graphmend.services import predicting
from graphmend.services.link_names import TRIPLE

Frame = pd.DataFrame | pl.DataFrame


def predict(
    questions: "str | os.PathLike[str] | Frame | Iterable[Sequence[object]]",
    store: str | os.PathLike[str],
    *,
    top: int = 10,
) -> Frame:
    """List the likeliest links that the graph lacks at a node, or say how likely one is.

    The answers are a polars frame if the questions were, and else a pandas one. They have the columns of
    `graphmend predict`.

    Raises:
        GraphmendError: The questions or the store cannot be used.

    Args:
        questions: A CSV file or a frame of `start`, `type` and `end`, or tuples of those. An end that is None or empty
            is asked for.
        store: The path or URI of a store that `clean` has used.
        top: How many answers such a question gets.
    """
    is_file = isinstance(questions, str | os.PathLike)
    asked = predicting.read_questions(Path(questions)) if is_file else _as_texts(questions)  # type: ignore[arg-type]
    with open_store(os.fspath(store), read_only=True) as opened:
        answers = predicting.predict(opened, asked, top)
    return answers if isinstance(questions, pl.DataFrame) else answers.to_pandas()


def _as_texts(questions: Frame | Iterable[Sequence[object]]) -> pl.DataFrame:
    if isinstance(questions, Frame):
        if not {*TRIPLE} <= {*questions.columns}:
            raise InputError("The questions lack a column. Give them a start, a type and an end.")
        questions = zip(*(questions[name] for name in TRIPLE), strict=True)
    rows = [[_as_text(cell) for cell in row] for row in questions]
    if any(len(row) != len(TRIPLE) for row in rows):
        raise InputError("A question is a start, a type and an end, as in [('Ann', 'KNOWS', None)]. Give all three.")
    return pl.DataFrame(rows, dict.fromkeys(TRIPLE, pl.String), orient="row")


def _as_text(cell: object) -> str | None:
    """pandas makes real numbers of whole keys that have a blank among them."""
    if pd.isna(cell):
        return None
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
