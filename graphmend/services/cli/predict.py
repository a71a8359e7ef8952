"""The command that answers questions about links."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from graphmend.services.cli import arguments as arg
from graphmend.services.cli.printing import print_rows

app = typer.Typer()


@app.command()
def predict(
    questions: Annotated[Path, typer.Argument(help="A CSV file of start, type and end.")],
    store: arg.Store,
    top: Annotated[int, typer.Option(metavar="K", help="How many answers a question with a blank end gets.")] = 10,
    row_format: arg.RowFormat = arg.Format.TABLE,
) -> None:
    """List the likeliest links that the graph lacks at a node, or say how likely one is.

    Leave the start or the end blank to ask for it. With neither blank, the answer is that link's confidence.

    Example: graphmend predict questions.csv --store cleaned/graph --top 5
    """
    from graphmend.graph_schema.store import open_store
    from graphmend.services import predicting
    from graphmend.services.tables import safe_csv

    asked = predicting.read_questions(questions)
    with open_store(store, read_only=True) as opened:
        answers = predicting.predict(opened, asked, top)
    if row_format is arg.Format.CSV:  # there may be a million lines
        sys.stdout.write(safe_csv(answers).decode())
    else:
        print_rows(answers.columns, answers.rows(), row_format)
