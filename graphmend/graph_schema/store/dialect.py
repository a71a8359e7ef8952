"""Where the Cypher of Neo4j and of LadybugDB differ. Names are quoted here, and nowhere else."""

import datetime as dt
from dataclasses import dataclass

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.schema import ROW, Link, Schema, Table
from graphmend.graph_schema.rules.rule import Value

LOCK = "SET n._graphmend_lock = 1 REMOVE n._graphmend_lock"
"""On Neo4j only a real write takes a lock, and only a later statement sees what the lock's last holder did."""


@dataclass(frozen=True)
class Dialect:
    """Each template is filled with Cypher expressions, never with values."""

    backslash: str
    label: str
    append: str
    keep: str
    """The items `item` of a list that pass a test."""
    date_part: str
    epoch_seconds: str
    datetime: str
    real: str
    text: str
    edit_distance: str
    words: str
    """The distinct words of a text, in lower case."""
    count_shared: str
    split: str
    """The piece of a text between colons, by its number from 1. It is null or empty where there is none."""
    random: str

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise InputError(f"The name {name!r} cannot be stored. Use one that is not empty and holds no NUL.")
        return "`" + name.replace("\\", self.backslash).replace("`", "``") + "`"

    def literal(self, value: Value) -> str:
        """Spell a value, for Cypher that is printed for users and for the few places that take no parameter."""
        if isinstance(value, dt.date):
            function = self.datetime if isinstance(value, dt.datetime) else "date({0})"
            return function.format(f"'{value.isoformat()}'")
        if isinstance(value, str):
            return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
        return str(value).lower().replace("e+", "e")

    def elements(self, table: Table, var: str = "n", row: str | None = None) -> str:
        """A pattern that binds `var` to a table's nodes or relationships, or to the one whose place is `row`."""
        where = f" {{{ROW}: {row}}}" if row else ""
        if (edge := table.relationship) is None:
            return f"({var}:{self.name(table.label)}{where})"
        start, end = f"({var}_start:{self.name(edge.start)})", f"({var}_end:{self.name(edge.end)})"
        return f"{start}-[{var}:{self.name(edge.type)}{where}]->{end}"

    def step(self, schema: Schema, link: Link, source: str, target: str) -> str:
        """A clause that binds `target` to where the link leads from `source`, which `elements` or a step has bound."""
        if link in schema.tables[link.source].ends:
            return f"WITH *, {source}{link.type} AS {target}"
        return f"MATCH ({source})-[:{self.name(link.type)}]->({target}:{self.name(link.target)})"


NEO4J = Dialect(
    backslash="\\u005C",  # Neo4j reads \u0060 as a backtick even between backticks
    label="labels({0})[0]",
    append="coalesce({list}, []) + {item}",
    keep="[item IN {list} WHERE {test}]",
    date_part="{value}.{part}",
    epoch_seconds="duration.inSeconds(date('1970-01-01'), {0}).seconds",
    datetime="localdatetime({0})",
    real="toFloat({0})",
    text="toString({0})",
    # Without plugins there is no such function, so this fills Levenshtein's table row by row.
    edit_distance=(
        "last(reduce(above = range(0, size({1})), i IN range(0, size({0}) - 1) | "
        "reduce(cells = [i + 1], j IN range(0, size({1}) - 1) | cells + reduce(least = cells[j] + 1, cost IN "
        "[above[j + 1] + 1, above[j] + CASE WHEN substring({0}, i, 1) = substring({1}, j, 1) THEN 0 ELSE 1 END] | "
        "CASE WHEN cost < least THEN cost ELSE least END))))"
    ),
    words=(
        "reduce(seen = [], word IN split(toLower({0}), ' ') | "
        "CASE WHEN word = '' OR word IN seen THEN seen ELSE seen + word END)"
    ),
    count_shared="size([word IN {0} WHERE word IN {1}])",
    split="split({0}, ':')[{1} - 1]",
    random="rand()",
)

LADYBUG = Dialect(
    backslash="\\",
    label="label({0})",
    append="list_append(coalesce({list}, []), {item})",
    keep="list_filter({list}, item -> {test})",
    date_part="date_part('{part}', {value})",
    epoch_seconds="(to_epoch_ms(CAST({0} AS TIMESTAMP)) / 1000.0)",
    datetime="timestamp({0})",
    real="CAST({0} AS DOUBLE)",
    text="CAST({0} AS STRING)",
    edit_distance="levenshtein({0}, {1})",
    words="list_distinct(string_split(lower({0}), ' '))",
    count_shared="(size({0}) + size({1}) - size(list_distinct(list_concat({0}, {1}))))",
    split="split_part({0}, ':', {1})",
    random="random()",
)
