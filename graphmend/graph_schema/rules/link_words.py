"""Rules about links in plain words, which need no variables."""

from collections.abc import Mapping

from msgspec.structs import astuple

from graphmend.graph_schema.model.all_facts import joining_keys
from graphmend.graph_schema.model.schema import Schema
from graphmend.graph_schema.model.vocabulary import RESOURCE
from graphmend.graph_schema.rules.link_rule import Condition, Equal, Known, LinkRule, Member, Overlap
from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node
from graphmend.graph_schema.rules.text import operand_text

Ends = Mapping[str, tuple[str | None, str | None]]
"""The tables that each type of relationship joins."""


def declared_ends(schema: Schema) -> Ends:
    """Of foreign keys and link tables."""
    by_keys = {link.type: (link.source, link.target) for link in schema.foreign_keys}
    keys = {label: joining_keys(schema, label) for label in schema.tables}
    return by_keys | {label: (links[0].target, links[1].target) for label, links in keys.items() if links}


def link_rule_in_words(rule: LinkRule, ends: Ends) -> str:
    """
    >>> from graphmend.graph_schema.rules.parser import parse_any_rule
    >>> rule = parse_any_rule('FOR (x)-[:IN]->(a), (y) IF id(a) = "Lyon" THEN (x)-[:PAYS]->(y)')
    >>> link_rule_in_words(rule, {"PAYS": ("Shop", "Office")})
    'A Shop tends to be linked by PAYS to an Office if it is linked by IN to "Lyon".'
    """
    return _Sentence(rule, ends).text()


class _Sentence:
    """It starts from one end of the conclusion, and tells each part of the rule as its walk comes upon it."""

    def __init__(self, rule: LinkRule, ends: Ends) -> None:
        named = [c for c in rule.given if isinstance(c, Equal) and isinstance(c.left, Entity)]
        self._then, self._labels = rule.then, {node.var: node.label for node in rule.nodes}
        for edge in (part for part in (*rule.edges, rule.then) if isinstance(part, Edge)):
            for var, table in zip(_variables(edge), ends.get(edge.type, ()), strict=False):
                self._labels[var] = self._labels[var] or (table if table and table != RESOURCE else "")
        self._untold: list[Condition | Edge] = [*rule.edges, *(c for c in rule.given if c not in named)]
        self._names = {c.left.var: f"{self._labels[c.left.var]} {operand_text(c.right)}".lstrip() for c in named}
        self._mentioned: set[str] = set()

    def text(self) -> str:
        ends = _variables(self._then)[:: -1 if isinstance(self._then, Member) else 1]
        subject, *others = sorted(dict.fromkeys(ends), key=self._names.__contains__)
        free = [var for var in others if var not in self._names]
        opening = self._names.get(subject) or self._noun(subject, "one thing" if free else "something")
        self._names |= {subject: "itself"} | {var: self._noun(var, "another") for var in free}
        claim = self._clause(self._then, subject)
        claim = claim.replace("is ", "be ", 1) if isinstance(self._then, Edge) else claim.replace("has ", "have ", 1)
        self._names[subject] = "the first"
        self._names |= {
            var: f"the {self._labels[var]} in question" if self._labels[var] else "that other" for var in free
        }
        premises = ", and ".join(f"{name} {told}" for name, told in self._parts(subject, others) if told)
        return f"{opening[0].upper()}{opening[1:]} tends to {claim}{' if ' * bool(premises)}{premises}."

    def _parts(self, subject: str, others: list[str]) -> list[tuple[str, str]]:
        parts = [("it", self._about(subject)), *((self._names[var], self._about(var)) for var in others)]
        while self._untold:  # what neither end leads to
            var = _variables(self._untold[0])[0]
            parts.append((self._names.get(var) or self._introduced(var), self._about(var)))
        return parts

    def _about(self, var: str) -> str:
        clauses = []
        while part := next((part for part in self._untold if var in _variables(part)), None):
            self._untold.remove(part)
            clauses.append(self._clause(part, var))
        return " and ".join(clauses)

    def _thing(self, var: str) -> str:
        if var in self._names:
            return self._names[var]
        noun, told = self._introduced(var), self._about(var)
        return f"{noun} that {told}" if told else noun

    def _introduced(self, var: str) -> str:
        self._names[var] = f"that same {self._labels[var] or 'thing'}"
        return self._noun(var, "something")

    def _noun(self, var: str, unlabelled: str) -> str:
        if not (label := self._labels[var]):
            return unlabelled
        article = "another" if label in self._mentioned else "an" if label[0].upper() in "AEIO" else "a"
        self._mentioned.add(label)
        return f"{article} {label}"

    def _sharer(self, edge: Edge, shared: str) -> str | None:
        """Whoever has the same link to a node of which the rule says nothing else."""
        match [part for part in self._untold if shared in _variables(part)]:
            case [Edge() as other] if shared not in self._names and other.type == edge.type:
                if _variables(other).index(shared) == (place := _variables(edge).index(shared)):
                    self._untold.remove(other)
                    return _variables(other)[1 - place]
        return None

    def _clause(self, part: Condition | Edge | Node, var: str) -> str:
        match part:
            case Edge(source=source, target=target):
                way, end = ("to", target) if source == var else ("from", source)
                sharer = self._sharer(part, end)
                same = f"the same {self._labels[end] or 'thing'} as " * bool(sharer)
                return f"is linked by {part.type} {way} {same}{self._thing(sharer or end)}"
            case Node():
                return f"has the label {part.label}"
            case Known():
                return f"has a value for {part.of.name}"
            case Equal(left=Attribute(name=name), right=Constant() as value):
                return f"has the {name} {operand_text(value)}"
            case Member(value=Constant() as value):
                return f"has {operand_text(value)} among its {part.of.name}"
        own, other = sorted(astuple(part), key=lambda side: side.var != var)
        thing = self._thing(other.var)
        if isinstance(part, Member) and own == part.of:
            return f"has among its {own.name} the {other.name} of {thing}"
        if isinstance(part, Member):
            return f"has its {own.name} among the {other.name} of {thing}"
        if isinstance(part, Overlap):
            return f"shares some of its {own.name} with {f'the {other.name} of ' * (own.name != other.name)}{thing}"
        if own.name == other.name:
            return f"has the same {own.name} as {thing}"
        return f"has as its {own.name} the {other.name} of {thing}"


def _variables(part: Condition | Edge | Node) -> list[str]:
    if isinstance(part, Edge):
        return [part.source, part.target]
    return [side.var for side in (part, *astuple(part)) if isinstance(side, Attribute | Entity | Node)]
