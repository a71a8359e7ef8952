"""Users' changes to the stored rules."""

from pathlib import Path

from msgspec.structs import replace

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.rules.text import rule_id
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.rules import read_rules, save_rules
from graphmend.rule_miner.rule_file import read_rule_file
from graphmend.services.jobs.reading import prepare_graph


def change_rules(store: Store, add: Path | None, disable: list[str], enable: list[str]) -> list[RuleRecord]:
    """Make all the changes or, after any mistake, none. Give the rules that they touched."""
    stored = read_rules(store)
    changed = read_rule_file(add, prepare_graph(store).graph) if add else []
    for identifiers, enabled in ((disable, False), (enable, True)):
        changed += [replace(find_rule(stored, identifier), enabled=enabled) for identifier in identifiers]
    save_rules(store, changed + stored)  # of two records of one rule, the first is saved
    return changed


def find_rule(records: list[RuleRecord], identifier: str) -> RuleRecord:
    for record in records:
        if rule_id(record.rule) == identifier:
            return record
    raise RuleError(f"No rule has the id {identifier!r}. `graphmend rules` lists the ids.")
