"""Parsing XML with nothing fetched."""

import io

from lxml import etree

from graphmend.graph_schema.errors import InputError

Node = etree._Element


def parse_xml(name: str, content: bytes) -> Node:
    tree = _parsed(name, content, etree.XMLParser(resolve_entities=False, no_network=True)).getroottree()
    if tree.docinfo.internalDTD is not None and tree.docinfo.internalDTD.entities():
        raise InputError(f"{name} declares XML entities, which graphmend does not expand. Save it without a DOCTYPE.")
    return tree.getroot()


def expanded_xml(name: str, content: bytes) -> bytes:
    """Only the elements, in UTF-8. Entities that the file itself defines are expanded, within libxml2's limits."""
    return etree.tostring(_expanded(name, content), encoding="UTF-8")


def element_lines(name: str, content: bytes) -> list[int]:
    """For each element of `expanded_xml`, its line in the file."""
    return [element.sourceline or 1 for element in _expanded(name, content).iter()]


def _expanded(name: str, content: bytes) -> Node:
    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True, remove_pis=True)
    return _parsed(name, content, parser)


def _parsed(name: str, content: bytes, parser: etree.XMLParser) -> Node:
    try:
        return etree.parse(io.BytesIO(content), parser).getroot()
    except etree.XMLSyntaxError as error:
        raise InputError(f"{name} is not well-formed XML ({error.msg}). Correct it, or save it again.") from error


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
