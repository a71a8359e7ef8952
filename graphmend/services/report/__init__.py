"""`report.html`."""

from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from graphmend.graph_schema.store.rules import rule_table
from graphmend.services.summary import by_property

if TYPE_CHECKING:
    from graphmend.services.pipeline import Outcome

LISTED_RULES = 30


def render_report(outcome: "Outcome") -> str:
    templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("report.html").render(
        outcome=outcome,
        properties=by_property(outcome.decisions, outcome.measures),
        rules=rule_table(outcome.rules[:LISTED_RULES]).to_dicts(),
    )
