"""The reason for each missing or doubted link, in words. Nothing reads these sentences back."""

import polars as pl

from graphmend.graph_schema.model.links import LinkCause
from graphmend.graph_schema.rules.link_rule import LinkRule
from graphmend.graph_schema.rules.link_words import link_rule_in_words
from graphmend.graph_schema.rules.parser import parse_any_rule

OPENINGS = {
    LinkCause.WRONG_END: "Hardly any other relationship of this type joins nodes with these labels.",
    LinkCause.TOO_MANY: "One of its nodes has too many relationships of this type, and the rules favour another.",
    LinkCause.UNSUPPORTED: (
        "Rules explain nearly all relationships of this type, but not this one. "
        "It is wrong, or the graph lacks what this rule needs:"
    ),
}


def with_link_reasons(links: pl.DataFrame) -> pl.DataFrame:
    """Add `reason` to `LINKS` or `DOUBTED_LINKS`. Each distinct rule is worded once."""
    rules = {text: parse_any_rule(text) for text in links["source_rule"].drop_nulls().unique()}
    words = {text: link_rule_in_words(rule) for text, rule in rules.items() if isinstance(rule, LinkRule)}
    opening = pl.col("cause").replace_strict(
        {str(k): v for k, v in OPENINGS.items()}, default=None, return_dtype=pl.String
    )
    sentences = opening, pl.col("source_rule").replace(words), pl.format("Here, {}.", _in_words(pl.col("path")))
    return links.with_columns(reason=pl.concat_str(sentences, separator=" ", ignore_nulls=True))


def _in_words(path: pl.Expr) -> pl.Expr:
    """Of a walk, or of a node with a label.

    >>> pl.select(_in_words(pl.lit("(Ann)-[:WROTE]->(Emma)<-[:READ]-(Bo)"))).item()
    'Ann is linked by WROTE to Emma, which is linked by READ from Bo'
    """
    steps = path.str.replace_all(r"\)-\[:(.*?)\]->\(", ", which is linked by ${1} to ")
    steps = steps.str.replace_all(r"\)<-\[:(.*?)\]-\(", ", which is linked by ${1} from ")
    return (
        steps.str.replace(", which is linked", " is linked", literal=True).str.strip_prefix("(").str.strip_suffix(")")
    )
