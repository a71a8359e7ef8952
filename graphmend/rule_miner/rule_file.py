"""Files of rules that users write: one rule a line, and comments after `#` at the start of a line."""

from collections.abc import Callable
from pathlib import Path

from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.errors import InputError, RuleError
from graphmend.graph_schema.rules.link_rule import LinkRule, LinkRuleRecord
from graphmend.graph_schema.rules.parser import parse_any_rule
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.rule_miner.mining import user_rule


def read_rule_file(
    path: Path, graph: EncodedGraph, measure_link_rule: Callable[[LinkRule], LinkRuleRecord]
) -> list[RuleRecord | LinkRuleRecord]:
    """Measure each rule on the graph. One mistake refuses the whole file."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. A rule file is UTF-8 text.") from error
    records = []
    for number, line in enumerate(lines, start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            try:
                rule = parse_any_rule(line)
                records.append(measure_link_rule(rule) if isinstance(rule, LinkRule) else user_rule(graph, rule))
            except RuleError as error:
                raise RuleError(f"{path}, line {number}: {error}.") from error
    if not records:
        raise RuleError(f"{path} holds no rules. Write one on each line, as `graphmend rules` prints them.")
    return records
