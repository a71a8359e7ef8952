"""The question "What belongs in this blank?", for the holes of one property."""

from dataclasses import dataclass

import numpy as np

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.manifest import Manifest
from graphmend.imputer.questions.blanks.verdicts import asked_holes
from graphmend.imputer.questions.new_groups import new_groups
from graphmend.imputer.trials.hidden_cells import hide_cells
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View


@dataclass(frozen=True)
class HoleQuestion:
    context: Context
    field: Field

    def trials(self) -> Trials:
        new = new_groups(self.context, self.field)
        return hide_cells(self.context, self.field, asked_holes(self.context, self.field), new.term if new else None)

    def view(self) -> View:
        context, field, graph = self.context, self.field, self.context.graph
        if context.models and context.settings.independent_rows:
            fitted_rows = Manifest.read(context.models).rows[field.label]
            graph = graph.hiding(field, np.arange(fitted_rows, graph.size(field.label)))
        holes, new = asked_holes(context, field), new_groups(context, field)
        return View(graph, field, holes, np.isin(holes, new.holes if new else []))
