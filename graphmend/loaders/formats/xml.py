"""Parsing XML with no entities and nothing fetched."""

import io

from lxml import etree

from graphmend.graph_schema.errors import InputError

Node = etree._Element


def parse_xml(name: str, content: bytes) -> Node:
    try:
        tree = etree.parse(io.BytesIO(content), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError as error:
        raise InputError(f"{name} is not well-formed XML ({error.msg}). Correct it, or save it again.") from error
    if tree.docinfo.internalDTD is not None and tree.docinfo.internalDTD.entities():
        raise InputError(f"{name} declares XML entities, which graphmend does not expand. Save it without a DOCTYPE.")
    return tree.getroot()


def write_xml(root: Node) -> bytes:
    tree = root.getroottree()
    return etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=tree.docinfo.standalone or None)


def add_child(parent: Node, tag: str, text: str | None = None, **attributes: str) -> Node:
    """Append an element in its parent's namespace."""
    try:
        child = etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)
        child.text = text
    except ValueError as error:
        raise InputError(f"XML cannot hold {text or attributes!r}. Remove its control characters.") from error
    return child
