"""What `graphmend.clean` gives."""

import html
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any

import polars as pl

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.kinds import Kind
from graphmend.graph_schema.store.journal.reviews import credited
from graphmend.graph_schema.store.journal.rules import rule_table
from graphmend.loaders.dataset import tables_of
from graphmend.loaders.sources import Source
from graphmend.services.api.inputs import Frame, Frames
from graphmend.services.draws import Draws
from graphmend.services.explain.explainer import Explanation
from graphmend.services.explain.journals import ResultExplainer
from graphmend.services.jobs.request import MOST_DRAWS
from graphmend.services.outcome import Outcome
from graphmend.services.summary import count_statuses, headline
from graphmend.services.tables import IMPUTATION_COLUMNS, spelled


class Result:
    """The filled data, and how each value came about. Its frames are polars if the input's were, and else pandas."""

    data: Any
    """A filled copy of the input: a frame, a dict of frames or a graph. For files, it is `tables`."""
    tables: dict[str, Frame]
    """The filled tables by name. A single frame is called "table"."""
    imputations: Frame
    """A row for each hole, with the columns of imputations.csv."""
    repairs: Frame | None
    """A row for each suspect cell, with the columns of repairs.csv. None if the run was not to look for errors."""
    links: Frame | None
    """A row for each missing link, with the columns of links.csv. None if the run was not to look."""
    duplicates: Frame | None
    """A row for each record in a group, with the columns of duplicates.csv. None if the run was not to look."""
    rules: Frame
    """The rules, the most useful first."""
    notes: list[str]
    """Whatever about the reading of the data might surprise its owner."""
    report: str
    """The HTML of report.html."""

    def __init__(
        self,
        outcome: Outcome,
        sources: list[Source],
        give_back: Callable[[Frames], tuple[Any, dict[str, Frame]]],
        frames: Frames,
        decisions: pl.DataFrame,
        report: str,
    ) -> None:
        schema, changes = outcome.prepared.snapshot.schema, [of.changes for of in outcome.listed.values()]
        self._explainer = ResultExplainer(schema, frames, tables_of(sources), decisions, changes)
        self._frames, self._holes = frames, credited(decisions.filter(kind=Kind.HOLES.value))
        self.data, self.tables = give_back(frames)
        self._run = outcome, give_back
        self.notes, self.report = outcome.notes, report
        listed = spelled(self._holes, tables_of(sources), ["value"]).select(IMPUTATION_COLUMNS)
        ranked = rule_table(outcome.rules).select("id", "text", "support", "violations", "confidence")
        is_polars = all(isinstance(table, pl.DataFrame) for table in self.tables.values())
        self.imputations, self.rules = (frame if is_polars else frame.to_pandas() for frame in (listed, ranked))
        lines = {kind: of.lines if is_polars else of.lines.to_pandas() for kind, of in outcome.listed.items()}
        self.repairs = lines.get(Kind.ERRORS)
        self.links = lines.get(Kind.LINKS)
        self.duplicates = lines.get(Kind.DUPLICATES)

    def explain(self, table: str, row: int | str, column: str | None = None) -> Explanation:
        """The value for a hole or a suspect cell, with its evidence. Without a column, the record as a duplicate.

        1 is the first row. In a graph that graphmend did not load, `row` is the element's key.
        """
        return self._explainer.explain(table, row, column)

    def explain_link(self, start: object, link_type: str, end: object) -> Explanation:
        """One of the `links`, with its evidence."""
        return self._explainer.link(str(start), link_type, str(end))

    def draws(self, m: int) -> list[Any]:
        """`m` completed copies of `data`, for multiple imputation. Analyse each, and combine the results with `pool`.

        They differ as much as the holes are uncertain, and obey the binding rules. Meant blanks stay blank. A hole that
        cannot be drawn, such as a name, stays empty too, with a warning. The run's `seed` decides the copies.
        """
        if not isinstance(m, Integral) or not 1 <= m <= MOST_DRAWS:
            raise InputError(f"There cannot be {m!r} draws. Give a whole number from 1 to {MOST_DRAWS}, such as 20.")
        if not hasattr(self, "_run"):
            raise InputError("A result that was pickled or copied cannot draw. Call draws on the one that clean gave.")
        outcome, give_back = self._run
        if not outcome.looked_for_holes:
            raise InputError('The run did not look for holes, so there are none to draw. Add "holes" to only.')
        draws = Draws(outcome, self._holes, self._frames)
        copies = [give_back(frames)[0] for frames in draws.copies(m)]
        for note in draws.notes:
            warnings.warn(note, stacklevel=2)
        return copies

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_run"}

    def __repr__(self) -> str:
        return f"<graphmend.Result: {headline(count_statuses(self._holes))}>"

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the report's styles and the notebook's leave each other alone."""
        frame = 'sandbox title="graphmend report" style="width: 100%; height: 40rem; border: 0"'
        page = self.report + "<style>nav { display: none; }</style>"  # its links would lead to the notebook's address
        return f'<iframe {frame} srcdoc="{html.escape(page)}"></iframe>'
