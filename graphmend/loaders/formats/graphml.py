"""GraphML files."""

from msgspec import Struct

from graphmend.graph_schema.errors import InputError
from graphmend.graph_schema.model.config import Config
from graphmend.graph_schema.model.schema import ValueType
from graphmend.loaders.formats.elements import Element, element_tables
from graphmend.loaders.formats.xml import Node, add_child, parse_xml, write_xml
from graphmend.loaders.raw import Edits, RawTable

TYPES = {
    **dict.fromkeys(["int", "long"], ValueType.INTEGER),
    **dict.fromkeys(["float", "double"], ValueType.REAL),
    "boolean": ValueType.BOOLEAN,
}
"""`string` is the default, and also what dates are saved as, so its type is inferred."""
IDS = {"node": ("id",), "edge": ("source", "target")}
LABEL_ATTRIBUTES = {"node": "labels", "edge": "label"}
"""Where Neo4j's APOC writes labels and types on the elements themselves."""


class GraphML(Struct, frozen=True, omit_defaults=True, tag="graphml"):
    reads_undeclared: bool = False
    """Set if it has data with no `<key>`, or `LABEL_ATTRIBUTES`. Stored files may lack it."""

    @classmethod
    def detect(cls, name: str, content: bytes, config: Config) -> "GraphML":
        root = parse_xml(name, content)
        for kind, attribute in LABEL_ATTRIBUTES.items():
            has_labels = root.find(f".//{{*}}{kind}[@{attribute}]") is not None
            if has_labels or len(cls(reads_undeclared=True)._keys(root, kind)) > len(_declared_keys(root, kind)):
                return cls(reads_undeclared=True)
        return cls()

    def read(self, name: str, content: bytes) -> list[RawTable]:
        return self._tables(name, parse_xml(name, content))

    def patch(self, name: str, content: bytes, edits: list[Edits]) -> bytes:
        root = parse_xml(name, content)
        elements = {kind: list(root.iter(f"{{*}}{kind}")) for kind in IDS}
        keys = {kind: self._keys(root, kind) for kind in IDS}
        for raw, edit in zip(self._tables(name, root), edits, strict=True):
            kind = "edge" if raw.edges else "node"
            for row, cells in edit.cells.items():
                for place, text in cells.items():
                    ids = [key_id for key_id, key in keys[kind].items() if _name(key) == raw.headers[place]]
                    if not ids:
                        raise InputError(f"The id of node {row} of {name} was changed in the graph. Change it back.")
                    # networkx declares a name twice if it has both whole and real numbers.
                    widest = max(ids, key=lambda key_id: keys[kind][key_id].get("attr.type") not in ("int", "long"))
                    _set(elements[kind][row - 1], ids, widest, text)
            for row, ends in edit.moved_edges.items():
                elements[kind][row - 1].attrib.update({("source", "target")[end]: node for end, node in ends.items()})
            for row in edit.deleted_rows:
                if (parent := elements[kind][row - 1].getparent()) is not None:
                    parent.remove(elements[kind][row - 1])
            for source, target in edit.added_edges:
                self._add_edge(root, elements[kind][raw.rows[0] - 1], raw, source=source, target=target)
        return write_xml(root)

    def _add_edge(self, root: Node, model: Node, raw: RawTable, **ends: str) -> None:
        """It gets what makes the `model` one of its type: the data that is no column, and its other attributes."""
        attributes = {str(name): str(text) for name, text in model.items() if name != "id"} | ends
        edge, keys = add_child(next(root.iterfind("{*}graph")), "edge", None, **attributes), self._keys(root, "edge")
        for data in model.iterfind("{*}data"):
            if (key := data.get("key", "")) in keys and not len(data) and _name(keys[key]) not in raw.headers:
                add_child(edge, "data", data.text, key=key)

    def _tables(self, name: str, root: Node) -> list[RawTable]:
        elements: dict[str, list[Element]] = {kind: [] for kind in IDS}
        types: dict[tuple[str, str], ValueType] = {}
        for kind, id_names in IDS.items():
            keys = _declared_keys(root, kind)
            names = {key_id: _name(key) for key_id, key in keys.items()}
            if self.reads_undeclared:
                names = {key_id: _name(key) for key_id, key in _declared_keys(root, None).items()} | names
            defaults = {_name(key): text for key in keys.values() if (text := key.findtext("{*}default"))}
            types |= {(kind, _name(key)): TYPES[of] for key in keys.values() if (of := key.get("attr.type")) in TYPES}
            for element in root.iter(f"{{*}}{kind}"):
                cells = {}
                for data in element.iterfind("{*}data"):
                    # Data with elements inside is a drawing program's own.
                    if ((key_id := data.get("key", "")) in names or self.reads_undeclared) and not len(data):
                        cells[names.get(key_id, key_id)] = data.text or ""
                cells |= {header: text for header, text in defaults.items() if header not in cells}
                label = element.get(LABEL_ATTRIBUTES[kind], "") if self.reads_undeclared else ""
                elements[kind].append(Element(tuple(element.get(id_name, "") for id_name in id_names), cells, label))
        if not elements["node"]:
            raise InputError(f"{name} has no GraphML nodes. Check that it is the right file.")
        return element_tables(elements["node"], elements["edge"], types)

    def _keys(self, root: Node, kind: str) -> dict[str, Node]:
        """The keys that elements of a kind may have data of. An undeclared one goes by its id."""
        if not self.reads_undeclared:
            return _declared_keys(root, kind)
        used = dict.fromkeys(data.get("key", "") for data in root.iterfind(f".//{{*}}{kind}/{{*}}data"))
        others, own = _declared_keys(root, None), _declared_keys(root, kind)
        return own | {k: others.get(k, root.makeelement("key", id=k)) for k in used if k not in own}


def _declared_keys(root: Node, kind: str | None) -> dict[str, Node]:
    keys = root.iterfind("{*}key")
    return {key.get("id", ""): key for key in keys if kind is None or key.get("for", "all") in (kind, "all")}


def _name(key: Node) -> str:
    return key.get("attr.name") or key.get("id", "")


def _set(element: Node, old_keys: list[str], key: str, text: str) -> None:
    for data in element.findall("{*}data"):
        if data.get("key") in old_keys:
            element.remove(data)
    if text:
        data = add_child(element, "data", text, key=key)
        if (nested := element.find("{*}graph")) is not None:  # the schema puts it after all data
            nested.addprevious(data)
