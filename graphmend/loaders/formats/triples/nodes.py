"""From statements to a graph: a table of nodes with their single values, and facts for all the rest."""

import polars as pl

from graphmend.graph_schema.model.facts import FACT
from graphmend.graph_schema.model.links import Form
from graphmend.graph_schema.model.schema import ValueType, to_text
from graphmend.graph_schema.model.vocabulary import CLASSES, LABELS, RDF_TYPE, RESOURCE, URI, Vocabulary
from graphmend.loaders.formats.triples.naming import short_names
from graphmend.loaders.formats.triples.statements import XSD
from graphmend.loaders.names import RESERVED_LABELS, property_names
from graphmend.loaders.raw import RawTable, Triples, numbered

CELL = "cell"
"""The `form` of a statement that is a cell of the table. One that stays in its file alone has none."""
WHOLE_NUMBERS = ("integer", "int", "long", "short", "byte", "gYear", "unsignedInt", "unsignedLong", "unsignedShort")
SIGNED_NUMBERS = ("nonNegativeInteger", "positiveInteger", "nonPositiveInteger", "negativeInteger", "unsignedByte")
VALUE_TYPES = {
    **{XSD + name: ValueType.INTEGER for name in (*WHOLE_NUMBERS, *SIGNED_NUMBERS)},
    **{XSD + name: ValueType.REAL for name in ("decimal", "double", "float")},
    **{XSD + name: ValueType.DATETIME for name in ("dateTime", "dateTimeStamp")},
    XSD + "date": ValueType.DATE,
    XSD + "boolean": ValueType.BOOLEAN,
}
SEVERAL_SHARE = 0.05
"""A property is a list if more than this share of the nodes that have it have several values."""
MOST_PROPERTIES = 300
"""Each takes memory for every node, whether that has it or not."""
KIND = ["predicate", "language"]
"""The literals of one property agree in these."""


def node_table(statements: pl.DataFrame, prefixes: dict[str, str]) -> RawTable:
    is_literal = pl.col("datatype").is_not_null()
    is_label = ~is_literal & (pl.col("predicate") == RDF_TYPE) & ~pl.col("object").str.starts_with("_:")
    edges, typings = statements.filter(~is_literal & ~is_label), statements.filter(is_label)
    types = short_names(edges["predicate"].unique(), prefixes, RESERVED_LABELS)
    labels = short_names(typings["object"].unique(), prefixes, [*RESERVED_LABELS, RESOURCE])
    edges = edges.with_columns(
        form=pl.lit(Form.RELATIONSHIP.value), name=pl.col("predicate").replace(types), end="object"
    )
    typings = typings.with_columns(form=pl.lit(Form.LABEL.value), name=pl.lit(""), end=pl.col("object").replace(labels))
    literals, value_types, notes = _placed(statements.filter(is_literal), prefixes)

    ends = statements.select(pl.concat_list("subject", pl.when(~is_literal & ~is_label).then("object")).alias(URI))
    nodes = ends.explode(URI).drop_nulls().unique(maintain_order=True)
    columns = {URI: nodes[URI]}
    if labels:
        columns[CLASSES] = _column(nodes, typings.group_by("subject").agg(pl.col("end").unique().sort().str.join(", ")))
    for (name,), cells in literals.filter(form=CELL).group_by("name", maintain_order=True):
        columns[name] = _column(nodes, cells.select("subject", "end").unique("subject"))

    placed = pl.concat([edges, typings, literals])
    lists = dict(literals.filter(form=Form.MEMBER).select("name", "predicate").unique().sort("name").rows())
    vocabulary = Vocabulary(_inverted(types), _inverted(labels), lists, {name: value_types[name] for name in lists})
    facts = facts_of(placed.filter(pl.col("form") != CELL)).select(FACT).unique(maintain_order=True)
    return RawTable(
        RESOURCE,
        list(columns),
        numbered(len(nodes)),
        list(columns.values()),
        notes=notes,
        types={place: value_types.get(name, ValueType.TEXT) for place, name in enumerate(columns)},
        key=(URI,),
        links=(),
        triples=Triples(vocabulary, facts, placed),
    )


def facts_of(placed: pl.DataFrame) -> pl.DataFrame:
    """Add the columns of `FACTS` that placed statements lack."""
    end_table = pl.when(form=Form.RELATIONSHIP.value).then(pl.lit(RESOURCE)).otherwise(pl.lit(""))
    return placed.with_columns(start_table=pl.lit(RESOURCE), start="subject", type="name", end_table=end_table)


def _placed(literals: pl.DataFrame, prefixes: dict[str, str]) -> tuple[pl.DataFrame, dict[str, ValueType], list[str]]:
    """Give each literal its `form`, `name` and `end`. With them come the type of each property, and notes."""
    groups = sorted(literals.group_by(KIND, maintain_order=True), key=lambda group: -len(group[1]))
    kept, left = sorted(groups[:MOST_PROPERTIES], key=lambda group: group[0]), groups[MOST_PROPERTIES:]
    short = short_names({predicate for (predicate, _), _ in kept}, prefixes, [URI, CLASSES])
    wanted = [
        "_".join(filter(None, [short[predicate], language.replace("-", "_")])) for (predicate, language), _ in kept
    ]
    names = property_names([URI, CLASSES, LABELS, *wanted, *(f"{name}_others" for name in wanted)])[3:]
    parts = [literals.clear().with_columns(pl.lit("").alias(column) for column in ("form", "name", "end"))]
    value_types = {}
    for (_, group), name, of_others in zip(kept, names, names[len(kept) :], strict=False):
        value_types[name] = _value_type(group["datatype"])
        is_first = group.select(pl.col("object") == pl.col("object").first().over("subject")).to_series()
        if group.filter(~is_first)["subject"].n_unique() > SEVERAL_SHARE * group["subject"].n_unique():
            members, list_name = group, name
        else:
            parts.append(group.filter(is_first).with_columns(form=pl.lit(CELL), name=pl.lit(name), end="object"))
            members, list_name = group.filter(~is_first), of_others
        if len(members):
            value_types[list_name], texts = _as_members(members["object"], value_types[name])
            parts.append(members.with_columns(form=pl.lit(Form.MEMBER.value), name=pl.lit(list_name), end=texts))
    note = f"the graph has the {MOST_PROPERTIES} commonest properties, and {len(left):,} more stay in the files alone."
    return pl.concat(parts), value_types, [note] if left else []


def _value_type(datatypes: pl.Series) -> ValueType:
    found = {VALUE_TYPES.get(datatype, ValueType.TEXT) for datatype in datatypes.unique()}
    if found == {ValueType.INTEGER, ValueType.REAL}:
        return ValueType.REAL
    return found.pop() if len(found) == 1 else ValueType.TEXT


def _as_members(texts: pl.Series, value_type: ValueType) -> tuple[ValueType, pl.Series]:
    """A list holds numbers or texts."""
    if value_type.is_number and (numbers := value_type.from_text(texts)).is_finite().fill_null(False).all():
        return value_type, to_text(numbers)
    return ValueType.TEXT, texts


def _column(nodes: pl.DataFrame, cells: pl.DataFrame) -> pl.Series:
    return nodes.join(cells, left_on=URI, right_on="subject", how="left", maintain_order="left")["end"]


def _inverted(names: dict[str, str]) -> dict[str, str]:
    return {name: iri for iri, name in names.items()}
