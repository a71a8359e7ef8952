"""Running a user's statement on Neo4j, only if it reads."""

import re
from collections.abc import Iterator
from typing import Any

import neo4j

from graphmend.graph_schema.errors import StoreError
from graphmend.graph_schema.store.backends.server.values import as_plain
from graphmend.graph_schema.store.base import Rows

ACTING_PROCEDURES = re.compile(
    r"db\.(prepareForReplanning|resample|stats\.(clear|collect|stop))|apoc\.(cypher|when|case|export)\b", re.IGNORECASE
)
"""They are declared as reading, but change the server's statistics, run another statement or write a file."""
DESCRIBING_PROCEDURES = {"dbms.components", "dbms.info", "dbms.listConfig", "dbms.showCurrentUser"}
"""They only read, but are declared like those that administer the server."""


def read_only(session: neo4j.Session, statement: str) -> tuple[list[str], Rows]:
    """A session for reading refuses writes to the graph, but would end others' transactions. So see the plan first."""
    statement = re.sub(r"^\s*PROFILE\b", "", statement, flags=re.IGNORECASE)  # which cannot go with EXPLAIN
    if not _only_reads(statement, session.run(f"EXPLAIN {statement}").consume()):
        raise StoreError("`query` only reads, and this would change the graph or the server. Use cypher-shell for it.")
    result = session.run(statement)
    # A record's own iterator raises an error at a time that Python cannot hold.
    return list(result.keys()), [tuple(map(as_plain, tuple.__iter__(record))) for record in result]


def _only_reads(statement: str, explained: neo4j.ResultSummary) -> bool:
    steps = list(_steps(explained.plan or {}))
    operators = {operator for operator, _ in steps}
    procedures = {details.partition("(")[0] for operator, details in steps if operator == "ProcedureCall"}
    if any(name.startswith("Terminate") for name in operators) or any(map(ACTING_PROCEDURES.match, procedures)):
        return False
    if operators == {"AdministrationCommand"}:  # whose plan says no more
        return statement.upper().split()[0] == "SHOW"
    return explained.query_type == "r" or (explained.query_type == "s" and set() < procedures <= DESCRIBING_PROCEDURES)


def _steps(plan: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each operator, with its details."""
    yield plan.get("operatorType", "").partition("@")[0], plan.get("args", {}).get("Details", "")
    for child in plan.get("children", ()):
        yield from _steps(child)
