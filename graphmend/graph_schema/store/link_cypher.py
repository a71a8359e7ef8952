"""The Cypher that lists what a rule about links concludes and the graph lacks. It is printed for users to run."""

from itertools import combinations

from graphmend.graph_schema.errors import RuleError
from graphmend.graph_schema.model.all_facts import joining_keys
from graphmend.graph_schema.model.schema import GUEST_KEY, Schema
from graphmend.graph_schema.model.vocabulary import LABELS, RELATED, RESOURCE
from graphmend.graph_schema.rules.link_rule import Condition, Equal, Known, LinkRule, Member, Overlap
from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node
from graphmend.graph_schema.store.dialect import NEO4J, Dialect


def missing_links_cypher(rule: LinkRule, schema: Schema, dialect: Dialect) -> str:
    """It returns the nodes of the rule's conclusion."""
    return _Writer(rule, schema, dialect).statement()


class _Writer:
    def __init__(self, rule: LinkRule, schema: Schema, dialect: Dialect) -> None:
        self.rule, self.schema, self.dialect = rule, schema, dialect
        self.labels = {node.var: node.label for node in rule.nodes}
        self.has_one_table = bool(schema.vocabulary) and dialect is not NEO4J
        """The embedded store keeps the types and labels of triples as properties."""

    def statement(self) -> str:
        rule, quote = self.rule, self.dialect.name
        linked = {var for edge in rule.edges for var in (edge.source, edge.target)}
        # One MATCH for each hop, since a single one would never use a relationship twice.
        clauses = [f"MATCH {self._edge(edge, True)}" for edge in rule.edges]
        clauses += [f"MATCH {self._node(var)}" for var in self.labels if var not in linked]
        tests = [self._test(node) for node in rule.nodes if node.label and self.schema.vocabulary]
        tests += map(self._test, rule.given)
        if not any(isinstance(c, Equal) and isinstance(c.left, Entity) for c in rule.given):
            identity = "{}" if self.dialect is NEO4J else "id({})"
            tests += [" <> ".join(identity.format(quote(var)) for var in two) for two in combinations(self.labels, 2)]
        tests.append(f"NOT {self._test(rule.then)}")
        returned = sorted(LinkRule((), (), (), rule.then).variables)
        return "\n".join(
            [*clauses, f"WITH * WHERE {' AND '.join(tests)}", f"RETURN DISTINCT {', '.join(map(quote, returned))}"]
        )

    def _node(self, var: str) -> str:
        label = RESOURCE if self.schema.vocabulary else self.labels[var]
        return f"({self.dialect.name(var)}{f':{self.dialect.name(label)}' if label else ''})"

    def _edge(self, edge: Edge, is_labelled: bool) -> str:
        quote = self.dialect.name
        start, end = (self._node(var) if is_labelled else f"({quote(var)})" for var in (edge.source, edge.target))
        if self.has_one_table:
            return f"{start}-[:{RELATED} {{type: {self.dialect.literal(edge.type)}}}]->{end}"
        if edge.type in self.schema.tables and (keys := joining_keys(self.schema, edge.type)):
            return f"{start}<-[:{quote(keys[0].type)}]-(:{quote(edge.type)})-[:{quote(keys[1].type)}]->{end}"
        return f"{start}-[:{quote(edge.type)}]->{end}"

    def _test(self, part: Condition | Edge | Node) -> str:
        dialect = self.dialect
        match part:
            case Edge():
                return f"EXISTS {{ MATCH {self._edge(part, False)} }}"
            case Node(var=var, label=label) if self.has_one_table:
                return f"coalesce({dialect.literal(label)} IN {dialect.name(var)}.{LABELS}, false)"
            case Node(var=var, label=label):
                return f"{dialect.name(var)}:{dialect.name(label)}"
            case Equal():
                return f"{self._value(part.left)} = {self._value(part.right)}"
            case Known():
                return f"{self._value(part.of)} IS NOT NULL"
            case Overlap():
                return f"{dialect.count_shared.format(self._list(part.left), self._list(part.right))} > 0"
            case Member(value=Attribute() as others):
                shared = dialect.count_shared.format(self._list(others), self._list(part.of))
                return f"coalesce({shared}, 0) >= coalesce(size({self._list(others)}), 0)"
            case Member():
                return f"coalesce({self._value(part.value)} IN {self._list(part.of)}, false)"

    def _list(self, of: Attribute) -> str:
        if not self.schema.vocabulary and not any(table.guest for table in self.schema.tables.values()):
            raise RuleError(f"{of.name} holds its lists as text, so a rule about their members has no Cypher")
        return self._value(of)

    def _value(self, operand: Attribute | Entity | Constant) -> str:
        if isinstance(operand, Constant):
            return self.dialect.literal(operand.value)
        if isinstance(operand, Attribute):
            return f"{self.dialect.name(operand.var)}.{self.dialect.name(operand.name)}"
        table = self.schema.tables.get(RESOURCE if self.schema.vocabulary else self.labels[operand.var])
        if table is None or (table.guest and (len(table.key) != 1 or table.identity == GUEST_KEY)):
            raise RuleError("it names a node that has no key, so it has no Cypher")
        return self.dialect.text.format(self._value(Attribute(operand.var, table.identity)))
