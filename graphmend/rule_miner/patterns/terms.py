"""What the search compares: properties of a row and of the nodes that it leads to. And how to say that as a rule."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from graphmend.graph_schema.columns.coded import Column
from graphmend.graph_schema.columns.encoded_graph import EncodedGraph
from graphmend.graph_schema.model.config import Kind
from graphmend.graph_schema.model.profile import Profile, words_of
from graphmend.graph_schema.model.schema import GUEST_KEY, Field, Path, Schema, ValueType
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.graph_schema.rules.rule import (
    Attribute,
    Constraint,
    Dependency,
    Edge,
    Entity,
    Node,
    Operand,
    Part,
    Pattern,
    Relation,
)
from graphmend.graph_schema.rules.words import first_characters
from graphmend.rule_miner.matching.evaluation import part_of

PREFIX_LENGTHS = (1, 2, 3, 5)
"""The starts of codes that often have a meaning, such as a postcode's region."""
LATITUDE_WORDS, LONGITUDE_WORDS = ("lat", "latitude"), ("lon", "lng", "long", "longitude")
NEARLY_A_KEY = 0.9
"""A parent's property with this share of distinct values groups the rows as the parent's key does."""
FEW_VALUES = 20
"""The starts of so few values make no better groups than the values do."""


class Term(NamedTuple):
    root: str
    path: Path
    name: str
    part: Literal["year", "month", "day", "hour", "minute", "left", "latitude", "longitude"] | None = None
    """The last two are of a point, and no rule can name them."""
    length: int = 0

    @classmethod
    def own(cls, field: Field) -> "Term":
        return cls(field.label, (), field.name)

    @property
    def field(self) -> Field:
        return Field(self.path[-1].target if self.path else self.root, self.name)

    def __str__(self) -> str:
        name = str(self.field).removesuffix(f".{GUEST_KEY}") if self.path else self.name
        return {None: name, "left": f"{first_characters(self.length)} of {name}"}.get(
            self.part, f"{self.part} of {name}"
        )

    def column(self, graph: EncodedGraph, rows: Positions) -> Column:
        column = graph.read(self.root, rows, self.path, self.name)
        return part_of(column, self.part, self.length) if self.part else column

    def depends_on(self, field: Field) -> bool:
        """Whether a row's own cell of that property decides this term."""
        return self.root == field.label and field.name in (self.path[0].columns if self.path else (self.name,))


def terms_at(schema: Schema, profile: Profile, root: str, path: Path = ()) -> list[Term]:
    """The properties at the end of a path that have values, less the key that the path's last link repeats."""
    label, repeated = (path[-1].target, path[-1].target_columns) if path else (root, ())
    names = [name for name in schema.tables[label].properties if name != GUEST_KEY]  # it is none of the data
    return [Term(root, path, name) for name in names if profile[Field(label, name)].known and name not in repeated]


def grouping_terms(schema: Schema, profile: Profile, root: str, paths: Sequence[Path]) -> list[Term]:
    """The terms on which rows can agree: their own values, their parents', and parts of their own."""
    own = terms_at(schema, profile, root)
    terms = [term for term in own if 1 < profile[term.field].distinct < profile[term.field].known]
    for path in paths:
        if len(path) > 1 or not schema.identity_link(Field(root, next(iter(path[0].columns), ""))):
            terms.append(Term(root, path, schema.tables[path[-1].target].identity))
        terms += [
            term
            for term in terms_at(schema, profile, root, path)
            if 1 < profile[term.field].distinct < NEARLY_A_KEY * profile[term.field].known
            and not schema.identity_link(term.field)
        ]
    for term in own:
        described = profile[term.field]
        if described.type.is_time:
            terms += [term._replace(part=part) for part in ("year", "month")]
        elif described.distinct > FEW_VALUES and (described.type is ValueType.TEXT or described.kind is Kind.CATEGORY):
            terms += [
                term._replace(part="left", length=n) for n in PREFIX_LENGTHS if not schema.identity_link(term.field)
            ]
    return terms


def coordinates(schema: Schema, terms: Sequence[Term]) -> list[tuple[Term, Term]]:
    """The pairs of numbers that are named as a latitude and a longitude."""

    def named(*words: str) -> list[Term]:
        return [term for term in terms if schema.type_of(term.field).is_number and {*words} & {*words_of(term.name)}]

    return list(zip(named(*LATITUDE_WORDS), named(*LONGITUDE_WORDS), strict=False))


class RuleBuilder:
    """Names a variable for each node that terms need, and makes the pattern of those."""

    def __init__(self, schema: Schema, *roots: str) -> None:
        self._schema, self._roots = schema, roots
        self._vars: dict[tuple[int, Path], str] = {}
        self._nodes: list[Node] = []
        self._edges: list[Edge] = []

    def meet(self, left: Path, right: Path) -> None:
        """Make a path of the first root and a path of the second end at the same node."""
        self._vars[1, right] = self.var(0, left)
        source = self.var(1, right[:-1])
        if right[-1].columns:
            self._edges.append(Edge(source, right[-1].type, self._vars[1, right]))

    def var(self, side: int, path: Path) -> str:
        if (side, path) not in self._vars:
            if not path:
                return self._root(side)
            source = self.var(side, path[:-1])
            if (side, path) not in self._vars:  # naming a relationship names its ends
                words = [word for word in words_of(path[-1].type) if word != "has"]
                self._edges.append(Edge(source, path[-1].type, self._node(side, path, "_".join(words))))
        return self._vars[side, path]

    def operand(self, term: Term, side: int = 0) -> Operand:
        var = self.var(side, term.path)
        if term.part:
            assert term.part not in ("latitude", "longitude")
            return Part(term.part, Attribute(var, term.name), term.length)
        if term.path and term.name == self._schema.tables[term.field.label].identity:
            return Entity(var)
        link = self._schema.identity_link(term.field)
        return Relation(var, link.type) if link else Attribute(var, term.name)

    def agree(self, term: Term, distance: str | None = None, threshold: float = 0.0) -> Constraint:
        return Constraint(self.operand(term, 0), self.operand(term, 1), distance, threshold)

    def dependency(self, given: Sequence[Constraint], then: Constraint) -> Dependency:
        nodes = tuple(sorted(self._nodes, key=lambda node: node.var))
        return Dependency(Pattern(nodes, tuple(self._edges)), tuple(given), then)

    def _root(self, side: int) -> str:
        table, var = self._schema.tables[self._roots[side]], "xy"[side]
        self._vars[side, ()] = var
        if table.relationship is None:
            self._nodes.append(Node(var, table.label))
        else:
            start, end = (self._vars.get((side, (e,))) or self._node(side, (e,), e.type.strip("_")) for e in table.ends)
            self._edges.append(Edge(start, table.relationship.type, end, var))
        return var

    def _node(self, side: int, path: Path, stem: str) -> str:
        taken = {"x", "y", *self._vars.values()}
        names = (f"{stem or 'node'}{number if number > 1 else ''}" for number in range(1, len(taken) + 2))
        self._vars[side, path] = var = next(name for name in names if name not in taken)
        self._nodes.append(Node(var, path[-1].target))
        return var


def agreement_rule(schema: Schema, premise: Sequence[Term], conclusion: Term) -> Dependency:
    """Two rows that agree on the premise agree on the conclusion."""
    builder = RuleBuilder(schema, conclusion.root, conclusion.root)
    return builder.dependency([builder.agree(term) for term in premise], builder.agree(conclusion))
