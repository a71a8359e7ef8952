"""Users' changes to the stored rules."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.rules.link_rule import LinkRuleRecord
from graphmend.graph_schema.rules.rule import RuleRecord
from graphmend.graph_schema.rules.text import rule_id
from graphmend.graph_schema.store import Store
from graphmend.graph_schema.store.journal.rules import read_link_rules, read_rules, save_rules
from graphmend.rule_miner.rule_file import read_rule_file
from graphmend.services.jobs.rule_search import counted_in_store
from graphmend.services.jobs.viewing import Viewing
from graphmend.services.kinds.links import measured_link_rule

AnyRecord = RuleRecord | LinkRuleRecord
Record = TypeVar("Record", bound=AnyRecord)


def change_rules(store: Store, add: Path | None, disable: list[str], enable: list[str]) -> list[AnyRecord]:
    """Make all the changes or, after any mistake, none. Give the rules that they touched."""
    stored, changed = listed_rules(store), []
    if add:
        changed = _measured(store, add)
    for identifiers, enabled in ((disable, False), (enable, True)):
        changed += [replace(find_rule(stored, identifier), enabled=enabled) for identifier in identifiers]
    save_rules(store, [*changed, *read_rules(store)])  # of two records of one rule, the first is saved
    return changed


def _measured(store: Store, path: Path) -> list[AnyRecord]:
    """In a large graph, a rule about links is measured on a part, and any other is counted by Cypher."""
    sample = (viewing := Viewing(store)).sample()
    of_links = cache(partial(viewing.sample_of_links, sample))
    records = read_rule_file(path, sample.graph, lambda rule: measured_link_rule(of_links(), rule))
    if not sample.snapshot.is_excerpt:
        return records
    counted = counted_in_store(store, sample, [of for of in records if isinstance(of, RuleRecord)], least_share=None)
    return [*counted, *(record for record in records if isinstance(record, LinkRuleRecord))]


def listed_rules(store: Store) -> list[AnyRecord]:
    return [*read_rules(store), *read_link_rules(store)]


def find_rule(records: Sequence[Record], identifier: str) -> Record:
    for record in records:
        if rule_id(record.rule) == identifier:
            return record
    raise RuleError(f"No rule has the id {identifier!r}. `graphmend rules` lists the ids.")
