"""The clauses that bind a table's rows, and the nodes that their links lead to."""

from collections.abc import Iterable

from graphmend.graph_schema.model.schema import Field, Path
from graphmend.graph_schema.store.queries.tables import Tables


class Scan:
    """It has one MATCH for each hop, since on Neo4j a single one would never use a relationship twice."""

    def __init__(
        self, tables: Tables, root: str, required: Iterable[Path] = (), names: dict[Path, str] | None = None
    ) -> None:
        """Only rows that have the `required` paths are bound. Any other path may lead to null."""
        self.tables, self.root, self._names = tables, root, names or {}
        self._vars: dict[Path, str] = {}
        table = tables.schema.tables[root]
        rows = tables.rows(table, self._name(()), [self._name((end,)) for end in table.ends])
        self.required, self.tests = [f"MATCH {rows.pattern}"], list(rows.tests)
        """The tests come after the last hop: Ladybug can lose a WHERE that stands between two."""
        self.optional: list[str] = []
        for path in sorted(set(required), key=repr):
            self.var(path, is_required=True)

    def __str__(self) -> str:
        tested = [f"WITH * WHERE {' AND '.join(self.tests)}"] if self.tests else []
        return "\n".join([*self.required, *tested, *self.optional])

    def var(self, path: Path, *, is_required: bool = False) -> str:
        if path not in self._vars:
            source, target = self.var(path[:-1], is_required=is_required), self._name(path)
            edge = self.tables.dialect.name(f"to {self._plain_name(path)}")
            step = self.tables.step(path[-1], source, edge, target)
            if is_required:
                self.required.append(f"MATCH {step.pattern}")
                self.tests += step.tests
            else:
                self.optional.append(f"OPTIONAL {step}")
        return self._vars[path]

    def value(self, path: Path, field: Field) -> str:
        if link := self.tables.link_in(field):
            return self.value((*path, link), Field(link.target, link.target_columns[0]))
        return self.tables.value(field, self.var(path))

    def _name(self, path: Path) -> str:
        self._vars[path] = self.tables.dialect.name(self._plain_name(path))
        return self._vars[path]

    def _plain_name(self, path: Path) -> str:
        if path in self._names:
            return self._names[path]
        return f"{self._plain_name(path[:-1])} {path[-1].type}" if path else "n"
