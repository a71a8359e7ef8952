"""Rules about links in plain words."""

from graphmend.graph_schema.rules.link_rule import Condition, Equal, Known, LinkRule, Member, Overlap
from graphmend.graph_schema.rules.rule import Attribute, Constant, Edge, Entity, Node
from graphmend.graph_schema.rules.text import operand_text


def link_rule_in_words(rule: LinkRule) -> str:
    """
    >>> from graphmend.graph_schema.rules.parser import parse_any_rule
    >>> link_rule_in_words(parse_any_rule('FOR (x)-[:IN]->(a), (y) IF id(a) = "Lyon" THEN (x)-[:PAYS]->(y)'))
    'If X is linked by IN to "Lyon", then X is linked by PAYS to Y.'
    """
    named = [c for c in rule.given if isinstance(c, Equal) and isinstance(c.left, Entity)]
    names = {node.var: node.var.upper() for node in rule.nodes} | {c.left.var: operand_text(c.right) for c in named}

    def value(operand: Attribute | Entity | Constant) -> str:
        return (
            f"the {operand.name} of {names[operand.var]}" if isinstance(operand, Attribute) else operand_text(operand)
        )

    def say(part: Condition | Edge | Node) -> str:
        match part:
            case Edge():
                return f"{names[part.source]} is linked by {part.type} to {names[part.target]}"
            case Node():
                return f"{names[part.var]} has the label {part.label}"
            case Equal():
                return f"{value(part.left)} is {value(part.right)}"
            case Member():
                return f"{value(part.of)} include {value(part.value)}"
            case Overlap():
                return f"{value(part.left)} and {value(part.right)} overlap"
            case Known():
                return f"{value(part.of)} is known"

    labelled = [node for node in rule.nodes if node.label and names[node.var] == node.var.upper()]
    parts: list[Condition | Edge | Node] = [*labelled, *rule.edges, *(c for c in rule.given if c not in named)]
    return f"If {' and '.join(map(say, parts))}, then {say(rule.then)}." if parts else f"As a rule, {say(rule.then)}."
