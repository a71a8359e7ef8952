"""What a column's name says about it. A name that says nothing leads to the more careful treatment."""

from graphmend.graph_schema.model.profile import words_of

SERIAL_WORDS = frozenset({"id", "uuid", "guid", "key", "uri", "iri"})
"""A name that ends in one of these, over values that all differ, says that the database made them up."""
BOOKKEEPING = frozenset(
    {"created", "updated", "modified", "inserted", "imported", "loaded", "ingested", "synced", "rownames"}
)
WHEREABOUTS = frozenset(
    {"address", "addr", "street", "city", "town", "suburb", "zip", "zipcode", "postcode", "postal"}
    | {"phone", "telephone", "tel", "mobile", "fax"}
)
EMAIL = frozenset({"email", "mail"})
PERSONAL = frozenset({"first", "given", "birth", "birthdate", "birthday", "born", "dob", "age", "suffix", "title"})


def is_bookkeeping(name: str) -> bool:
    """It describes the record and not the thing, so it is no evidence either way."""
    return not BOOKKEEPING.isdisjoint(words_of(name))


def is_whereabouts(name: str) -> bool:
    """All who live or work in one place share it."""
    words = {word.rstrip("0123456789") for word in words_of(name)}
    return bool(words & WHEREABOUTS) and not words & EMAIL


def is_changeable(name: str) -> bool:
    """How to reach someone. It changes while they stay who they are."""
    return is_whereabouts(name) or not EMAIL.isdisjoint(words_of(name))


def is_personal(name: str) -> bool:
    """Relatives, who share nearly all else, differ in it."""
    return any(word in PERSONAL or word.endswith("name") for word in words_of(name))
