"""A dependency, fitted to a schema.

Every link leads to at most one node, so a match is fixed by the pattern's roots: the variables that no link leads to.
With one root, the matches are rows of a table. With two, they are pairs of rows, which can be counted by group.
So a hub with a million neighbours costs two million steps, and not a million squared.
"""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.schema import Field, Link, Path, Schema, ValueType
from graphmend.graph_schema.rules.rule import (
    Arithmetic,
    Attribute,
    Constant,
    Constraint,
    Dependency,
    Edge,
    Entity,
    Operand,
    Part,
    Pattern,
    Point,
    Reference,
    Relation,
    Span,
    Total,
    references,
)
from graphmend.graph_schema.rules.text import constraint_text, operand_text
from graphmend.rule_miner.matching.distances import distance_named


class Place(NamedTuple):
    """Where a variable stands: which root it hangs from, and by which links."""

    side: int
    path: Path


class Read(NamedTuple):
    side: int
    path: Path
    field: Field


@dataclass(frozen=True, eq=False)
class Plan:
    schema: Schema
    dependency: Dependency
    roots: tuple[str, ...]
    places: dict[str, Place]
    given: tuple[Constraint, ...]
    """The premise, and an equality for each node that the pattern reaches twice."""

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

    def cell(self, reference: Reference) -> Read | None:
        """The cell that holds a reference's value: a relation's is its foreign key. An identity cannot be filled."""
        read = self.read(reference)
        if isinstance(reference, Attribute):
            return read
        if read.path and read.path[-1].columns:
            field = Field(read.path[-1].source, read.path[-1].columns[0])
            return Read(read.side, read.path[:-1], field) if self.schema.identity_link(field) == read.path[-1] else None
        return None

    def cells(self) -> set[Read]:
        """Every cell whose value can decide a match, foreign keys included."""
        operands = [side for c in (*self.dependency.given, self.then) for side in (c.left, c.right)]
        used = [reference for operand in operands for reference in references(operand)]
        cells = {self.read(reference) for reference in used if isinstance(reference, Attribute)}
        for side, path in {*self.places.values(), *(self.read(reference)[:2] for reference in used)}:
            cells |= {Read(side, path[:i], Field(link.source, c)) for i, link in enumerate(path) for c in link.columns}
        return cells

    def sides(self, *operands: Operand) -> set[int]:
        return {self.read(reference).side for operand in operands for reference in references(operand)}

    def type_of(self, operand: Operand) -> ValueType:
        match operand:
            case Attribute() | Entity() | Relation():
                return self.schema.type_of(self.read(operand).field)
            case Constant(value=value):
                return next((t for t in ValueType if t.dtype == pl.Series([value]).dtype), ValueType.REAL)
            case Part(name="left", of=inner):
                self._require(inner, ValueType.TEXT, ValueType.INTEGER)
                return ValueType.TEXT
            case Part(name=name, of=inner):
                self._require(inner, ValueType.DATETIME, *([] if name in ("hour", "minute") else [ValueType.DATE]))
                return ValueType.INTEGER
            case Span():
                self._check_span(operand)
                return ValueType.REAL
            case Arithmetic(left=first, right=second) | Point(latitude=first, longitude=second):
                numbers = [first, second]
            case Total(of=summed):
                numbers = [summed] if summed else []
        for number in numbers:
            self._require(number, ValueType.INTEGER, ValueType.REAL)
            if isinstance(number, Total | Point):
                raise RuleError(f"{operand_text(number)} must stand alone on its side of a constraint")
        return ValueType.REAL

    def _require(self, operand: Operand, *types: ValueType) -> None:
        if (found := self.type_of(operand)) not in types:
            raise RuleError(f"{operand_text(operand)} is {found}, where {' or '.join(sorted(types))} is needed")

    def _check_span(self, span: Span) -> None:
        text, types = operand_text(span), {self.type_of(span.start), self.type_of(span.end)}
        are_dates = {value_type.is_time for value_type in types}
        is_plain = all(isinstance(side, Attribute | Constant) for side in (span.start, span.end))
        if len(are_dates) > 1 or ValueType.BOOLEAN in types or not is_plain:
            raise RuleError(f'{text} needs two dates, or two times of day such as 517 or "5:17"')
        if span.least and all(are_dates):
            raise RuleError(f"{text} is between dates, which do not repeat as times of day do. Leave out {span.least}")

    def _check(self, constraint: Constraint) -> None:
        operands = left, right = constraint.left, constraint.right
        text, types = constraint_text(constraint), {self.type_of(operand) for operand in operands}
        if len(types) > 1 and not all(value_type.is_number for value_type in types):
            raise RuleError(f"{text} compares {self.type_of(left)} with {self.type_of(right)}")
        if any(isinstance(operand, Point) != (constraint.distance == "km") for operand in operands):
            raise RuleError(f"{text}: km(...) compares two point(lat, lon), and nothing else does")
        if constraint.distance:
            self._require(left, *distance_named(constraint.distance).types)
        if not self.sides(*operands):
            raise RuleError(f"{text} says nothing about the graph")
        is_identity = all(isinstance(operand, Entity | Relation) for operand in operands)
        if is_identity and len({self.read(r).field for operand in operands for r in references(operand)}) > 1:
            raise RuleError(f"{text} compares nodes of different labels")
        if isinstance(left, Total) or isinstance(right, Total):
            is_parent = isinstance(left, Attribute) and self.read(left).path
            if not (is_parent and len(self.roots) == 1 and constraint is self.then):
                raise RuleError(
                    "a total is a conclusion about a parent, as in FOR (l:Line)-[:OF]->(o:Order) THEN o.n = count(*)"
                )


def plan(schema: Schema, dependency: Dependency) -> Plan:
    """Raise `RuleError` with the cause if the dependency does not fit the schema."""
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
        raise RuleError("the pattern has more than two nodes or relationships that nothing leads to; split the rule")
    fitted = Plan(schema, dependency, tuple(roots), places, (*dependency.given, *same_nodes))
    for constraint in (*dependency.given, dependency.then):
        fitted._check(constraint)
    return fitted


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
