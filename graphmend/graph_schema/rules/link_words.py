"""Rules about links in plain words, which need no variables."""

from msgspec.structs import astuple

from graphmend.graph_schema.rules.link_rule import Condition, Equal, Known, LinkRule, Member, Overlap
from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node
from graphmend.graph_schema.rules.text import operand_text


def link_rule_in_words(rule: LinkRule) -> str:
    """
    >>> from graphmend.graph_schema.rules.parser import parse_any_rule
    >>> link_rule_in_words(parse_any_rule('FOR (x)-[:IN]->(a), (y) IF id(a) = "Lyon" THEN (x)-[:PAYS]->(y)'))
    'One thing tends to be linked by PAYS to another if it is linked by IN to "Lyon".'
    """
    return _Sentence(rule).text()


class _Sentence:
    """It starts from one end of the conclusion, and tells each part of the rule as its walk comes upon it."""

    def __init__(self, rule: LinkRule) -> None:
        named = [c for c in rule.given if isinstance(c, Equal) and isinstance(c.left, Entity)]
        self._then, self._labels = rule.then, {node.var: node.label for node in rule.nodes}
        self._untold: list[Condition | Edge] = [*rule.edges, *(c for c in rule.given if c not in named)]
        self._names = {c.left.var: f"{self._labels[c.left.var]} {operand_text(c.right)}".lstrip() for c in named}

    def text(self) -> str:
        ends = _variables(self._then)[:: -1 if isinstance(self._then, Member) else 1]
        subject, *others = sorted(dict.fromkeys(ends), key=self._names.__contains__)
        opening = self._names.get(subject) or self._noun(subject, "One thing" if others else "Something", "One")
        self._names[subject] = "itself"
        free = [var for var in others if var not in self._names]
        self._names |= {var: self._noun(var, "another", "some") for var in free}
        claim = self._clause(self._then, subject).replace("is ", "be ", 1 * isinstance(self._then, Edge))
        claim = claim if isinstance(self._then, Edge) else claim.replace("has ", "have ", 1)
        self._names |= {subject: "the first"} | {var: f"that {self._labels[var] or 'other'}" for var in free}
        premises = [f"{name} {told}" for name, told in self._parts(subject, others) if told]
        return f"{opening} tends to {claim}{' if ' * bool(premises)}{', and '.join(premises)}."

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
        return self._noun(var, "something", "some")

    def _noun(self, var: str, unlabelled: str, article: str) -> str:
        return f"{article} {self._labels[var]}" if self._labels[var] else unlabelled

    def _clause(self, part: Condition | Edge | Node, var: str) -> str:
        match part:
            case Edge(source=source, target=target):
                way, end = ("to", target) if source == var else ("from", source)
                return f"is linked by {part.type} {way} {self._thing(end)}"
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
