"""The Cypher that lists a rule's violations. It is printed for users to run, so its constants are written out."""

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.rules.places import Placed
from graphmend.graph_schema.rules.rule import Dependency, Rule, Total, references
from graphmend.graph_schema.store.base import Store
from graphmend.graph_schema.store.queries.expressions import TOTAL, Expressions
from graphmend.graph_schema.store.queries.guest_tables import tables_in
from graphmend.graph_schema.store.queries.scan import Scan


def violations_cypher(store: Store, schema: Schema, rule: Rule) -> str:
    """It returns the row or key of each node of each match that breaks the rule, or of the parent for a total."""
    then = rule.conclusions[0]
    if len(rule.conclusions) > 1 and any(isinstance(then.right, Total) for then in rule.conclusions):
        raise RuleError("a rule with a total has Cypher only if that is its one conclusion; write it as two rules")
    placed, tables = Placed.of(schema, Dependency(rule.pattern, (), then)), tables_in(store, schema, None)
    scans = []
    for side, root in enumerate(placed.roots):
        # What the rule leaves unnamed has a NUL in its name, which Cypher does not take.
        names = {at.path: var.replace("\0", "#") for var, at in placed.places.items() if at.side == side}
        scans.append(Scan(tables, root, names, names))
    written = Expressions(placed, scans)

    def variable(var: str) -> str:
        return scans[placed.places[var].side].var(placed.places[var].path)

    premise = " OR ".join(f"({' AND '.join(map(written.holds, given)) or 'true'})" for given in rule.premises)
    premise = " AND ".join(
        [*(test for scan in scans for test in scan.tests), *map(written.holds, placed.given), f"({premise})"]
    )
    if isinstance(then.right, Total):
        listed, term = [next(references(then.left)).var], written.number(then.right.of) if then.right.of else "1.0"
        tests = [
            f"WITH * WHERE {premise}",
            f"WITH {variable(listed[0])}, sum({term}) AS {TOTAL}, count(*) - count({term}) AS unknown",
            f"WHERE unknown = 0 AND NOT {written.holds(then)}",
        ]
    else:
        listed = [node.var for node in rule.pattern.nodes]
        broken = " OR ".join(f"NOT {written.holds(then)}" for then in rule.conclusions)
        tests = [f"WITH * WHERE {premise} AND ({broken})"]
    addresses = {var: tables.address(schema.tables[placed.label(var)], variable(var)) for var in listed}
    returned = (f"{value} AS {store.dialect.name(f'{var}_{word}')}" for var, (value, word) in addresses.items())
    clauses = [*(c for scan in scans for c in scan.required), *(c for scan in scans for c in scan.optional)]
    return "\n".join([*clauses, *tests, f"RETURN {', '.join(returned)}"])
