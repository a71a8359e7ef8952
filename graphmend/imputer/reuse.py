"""Which of an earlier run's models can be used as they are."""

import json
import logging
from dataclasses import replace

from graphmend.graph_schema.model.schema import Field
from graphmend.imputer.context import Context
from graphmend.imputer.manifest import FORMAT, Manifest, format_of
from graphmend.imputer.models import SCORING, Models, load_model, model_name
from graphmend.imputer.questions.new_groups import new_groups
from graphmend.imputer.scoring.model import ScoringModel
from graphmend.imputer.settings import ENGINES, Engine
from graphmend.imputer.trials.view import Stratum

log = logging.getLogger(__name__)


def stored_scoring(context: Context, field: Field) -> ScoringModel | None:
    """A property that has one is not fitted again, by any engine."""
    saved = (context.models or {}).get(model_name(SCORING, field))
    return None if saved is None else context.once((SCORING, field), lambda: load_model(saved, ScoringModel))


def with_usable_models(context: Context) -> Context:
    """Models that do not fit the graph are refused. Those that are only out of date are left to be fitted again."""
    Manifest.check_fit(context)
    if context.models is None or not (wanted := list(filter(context.is_wanted, context.schema.fields))):
        return context
    if format_of(context.models) < FORMAT:
        log.warning("The stored models are from an earlier graphmend, so they are fitted again, this once.")
        return replace(context, models=None, refitted=_engines_in_earlier_format(context.models))
    models = dict(context.models)
    for field in wanted:
        stored = stored_scoring(context, field)
        if stored and Stratum.NEW_GROUPS not in stored.calibrations and new_groups(context, field):
            log.info("%s: fitted again, since its model cannot say how sure it is in a new group", field)
            del models[model_name(SCORING, field)]
    return context if len(models) == len(context.models) else replace(context, models=models)


def _engines_in_earlier_format(models: Models) -> dict[Field, tuple[Engine, ...]]:
    """There, each engine of a property had a model named `[engine, [label, property]]`."""
    names = (json.loads(name) for name in models if name.startswith("["))
    fields = {Field(*of) for _, of in names if isinstance(of, list)}
    return {field: tuple(engine for engine in ENGINES if model_name(engine, field) in models) for field in fields}
