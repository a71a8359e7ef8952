"""The drawing of a link: the walk that fired its rule, and the two nodes that the link would join."""

from typing import Any

from graphmend.graph_schema.link_reasons import steps_of, walks_of
from graphmend.graph_schema.model.links import Form
from graphmend.services.review.page.graph import Graph


def drawing(graph: Graph, link: dict[str, Any]) -> dict[str, Any]:
    """Each of the `nodes` has the `step` that leads to it from the one before, if any. `start` and `end` are places."""
    steps = [step for walk in walks_of(link["method"] or "") for step in steps_of(walk)]
    first = steps[0].before if steps else (link["method"] or "")[1:-1] or link["key"]
    nodes: list[dict[str, Any]] = [{"name": first, "label": None, "step": None}]
    for before, edge_type, name, back in steps:
        if nodes[-1]["name"] != before:  # a new walk starts
            nodes.append({"name": before, "label": None, "step": None})
        source, target = graph.edge_ends.get(edge_type, (None, None))[:: -1 if back else 1]
        nodes[-1]["label"] = nodes[-1]["label"] or source
        nodes.append({"name": name, "label": target, "step": {"type": edge_type, "is_back": back}})

    def place(name: str, label: str | None, among: range) -> int:
        fitting = (at for at in among if nodes[at]["name"] == name and nodes[at]["label"] in (label, None))
        if (at := next(fitting, None)) is None:
            at = len(nodes)
            nodes.append({"name": name, "step": None})
        nodes[at]["label"] = label
        return at

    if not steps and first.startswith(f"{link['key']}:"):  # the rule read one of its labels
        nodes = [{"name": link["key"], "label": None, "step": None}]
        nodes.append(
            {"name": first[len(link["key"]) + 1 :], "label": None, "step": {"type": "label", "is_back": False}}
        )
    start = place(link["key"], link["label"], range(len(nodes)))
    is_edge = link["fault"] == Form.RELATIONSHIP
    end = place(link["other_key"] if is_edge else link["value"], link["other_label"], range(len(nodes))[::-1])
    for node in nodes:
        node["caption"] = graph.caption(node["label"], graph.position_of_key(node["label"], node["name"]))
    return {"nodes": nodes, "start": start, "end": end, "type": link["property"] or "label"}
