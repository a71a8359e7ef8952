"""Where the variables of a dependency stand in a schema.

Every link leads to at most one node, so a match is fixed by the pattern's roots: the variables that no link leads to.
With one root, the matches are rows of a table. With two, they are pairs of rows, which can be counted by group.
So a hub with a million neighbours costs two million steps, and not a million squared.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.schema import Field, Link, Path, Schema
from graphmend.graph_schema.rules.rule import (
    Arithmetic,
    Attribute,
    Constraint,
    Dependency,
    Edge,
    Entity,
    Operand,
    Pattern,
    Reference,
    Relation,
    Span,
    Total,
    references,
)


class Place(NamedTuple):
    """Where a variable stands: which root it hangs from, and by which links."""

    side: int
    path: Path


class Read(NamedTuple):
    side: int
    path: Path
    field: Field


@dataclass(frozen=True, eq=False)
class Placed:
    schema: Schema
    dependency: Dependency
    roots: tuple[str, ...]
    places: dict[str, Place]
    given: tuple[Constraint, ...]
    """The premise, and an equality for each node that the pattern reaches twice."""

    @classmethod
    def of(cls, schema: Schema, dependency: Dependency) -> Self:
        labels, steps = _steps(schema, dependency.pattern)
        places: dict[str, Place] = {}
        roots: list[str] = []
        same_nodes = []

        def visit(var: str, place: Place) -> None:
            if var in places:
                places[alias := f"{var}\0{len(places)}"] = place
                same_nodes.append(Constraint(Entity(var), Entity(alias)))
                return
            places[var] = place
            for source, link, target in steps:
                if source == var:
                    visit(target, Place(place.side, (*place.path, link)))

        targets = {target for _, _, target in steps}
        for var in sorted(labels, key=lambda var: (var in targets, var)):
            if var not in places:
                roots.append(labels[var])
                visit(var, Place(len(roots) - 1, ()))
        if len(roots) > 2:
            raise RuleError(
                "the pattern has more than two nodes or relationships that nothing leads to; split the rule"
            )
        return cls(schema, dependency, tuple(roots), places, (*dependency.given, *same_nodes))

    @property
    def then(self) -> Constraint:
        return self.dependency.then

    @property
    def is_mirror(self) -> bool:
        """The conclusion compares a thing with the same thing on the other side, so a row always agrees with itself."""
        left, right = ([self.read(r) for r in references(side)] for side in (self.then.left, self.then.right))
        same_reads = [read[1:] for read in left] == [read[1:] for read in right]
        return same_reads and len(self.sides(self.then.left, self.then.right)) == 2 and self.roots[0] == self.roots[1]

    def label(self, var: str) -> str:
        if var not in self.places:
            raise RuleError(f"{var} is not in the pattern")
        side, path = self.places[var]
        return path[-1].target if path else self.roots[side]

    def read(self, reference: Reference) -> Read:
        label, (side, path) = self.label(reference.var), self.places[reference.var]
        if isinstance(reference, Attribute):
            if reference.name not in (known := self.schema.tables[label].properties):
                raise RuleError(f"{label} has no property {reference.name!r}. It has {', '.join(known)}")
            return Read(side, path, Field(label, reference.name))
        if isinstance(reference, Relation):
            path += (_foreign_key(self.schema, label, reference.type),)
            label = path[-1].target
        return Read(side, path, Field(label, self.schema.tables[label].identity))

    def sides(self, *operands: Operand) -> set[int]:
        return {self.read(reference).side for operand in operands for reference in references(operand)}

    def equated(self, constraint: Constraint, side: int = 0) -> tuple[Operand, Operand] | None:
        """`by_side`, for a constraint that grouping can decide."""
        is_exact = (
            constraint.distance is None and not is_computed(constraint.left) and not is_computed(constraint.right)
        )
        return self.by_side(constraint, side) if is_exact else None

    def by_side(self, constraint: Constraint, side: int = 0) -> tuple[Operand, Operand] | None:
        """The operands, this side's first, if each reads another side."""
        left, right = self.sides(constraint.left), self.sides(constraint.right)
        if len(left) != 1 or len(right) != 1 or left == right:
            return None
        return (constraint.left, constraint.right) if left == {side} else (constraint.right, constraint.left)


def is_computed(operand: Operand) -> bool:
    return isinstance(operand, Arithmetic | Span | Total)


def _steps(schema: Schema, pattern: Pattern) -> tuple[dict[str, str], list[tuple[str, Link, str]]]:
    """Each variable's label, and the links between variables. A many-to-many relationship becomes a variable too."""
    labels = {node.var: node.label for node in pattern.nodes}
    known = schema.node_labels
    for label in set(labels.values()) - set(known):
        raise RuleError(f"there is no label {label!r}. The graph has {', '.join(known)}")
    steps = []
    for index, edge in enumerate(pattern.edges):
        wanted = (edge.type, labels[edge.source], labels[edge.target])
        tables = (t for t in schema.tables.values() if (r := t.relationship) and (r.type, r.start, r.end) == wanted)
        if table := next(tables, None):
            var = edge.var or f"\0{index}"
            if var in labels:
                raise RuleError(f"{var} names two things")
            labels[var] = table.label
            steps += [(var, table.ends[0], edge.source), (var, table.ends[1], edge.target)]
        else:
            steps.append((edge.source, _edge_link(schema, labels, edge), edge.target))
    return labels, steps


def _edge_link(schema: Schema, labels: dict[str, str], edge: Edge) -> Link:
    link = _foreign_key(schema, labels[edge.source], edge.type)
    if link.target != labels[edge.target]:
        raise RuleError(f"{edge.type} leads to {link.target}, not to {labels[edge.target]}")
    return link


def _foreign_key(schema: Schema, label: str, link_type: str) -> Link:
    links = {link.type: link for link in schema.foreign_keys if link.source == label}
    if link_type not in links:
        raise RuleError(
            f"no {link_type} relationship leads from {label} to one node. These do: {', '.join(links) or 'none'}"
        )
    return links[link_type]
