"""Other ways to write a value that the column has more often: by case, spacing, punctuation or abbreviation."""

from collections.abc import Iterator

import polars as pl

from graphmend.graph_schema.columns.coded import Floats
from graphmend.graph_schema.model.repair import Fault
from graphmend.graph_schema.phrases import counted
from graphmend.imputer.errors.hunches.hunch import Hunch
from graphmend.imputer.errors.slips import abbreviates, slip_between

ODDS = {Fault.CASE: 4.0, Fault.SPACING: 4.0, Fault.VARIANT: 1.0, Fault.STRAY_TEXT: 0.3}
"""Where the other spelling is just as common. They grow with its lead."""
MOST_ODDS = 200.0
IN_FREE_TEXT = 0.03
"""Two titles that differ only in such ways may well be two things."""
MANY_NAMES = 100
"""So may two of this many names, unless the difference is a plain slip."""
IF_VOUCHED_FOR = 0.025
"""Of the odds, where linked records have the same spelling. That leaves a suggestion."""
SHORTEST = 3
"""In shorter codes, case and signs carry meaning, as in the genotypes Aa and aa."""
SIGNS = r"[^\p{L}\d+#%<>=]|^\s+"
"""What variants may differ in. The grade A+ is not A."""
MOST_SHORT, PER_INITIAL = 0.1, 10
"""Initials may be codes of their own. They must be this rare, and each cell of them counts as so many."""
MOST_CATEGORIES = 2_000
"""Abbreviations are sought among so many of the commonest values."""


def variants(texts: pl.Series, counts: Floats, is_free_text: bool) -> Iterator[Hunch]:
    values = pl.DataFrame({"text": texts, "count": counts}).with_row_index("code")
    values = values.sort("count", descending=True, maintain_order=True)
    plain = pl.col("text").str.normalize("NFKD").str.to_lowercase()
    # Signs between digits, and at the end of a code, change its meaning.
    bare = plain.str.replace_all(r"(\d)[^\p{L}\d]+(\d)", "${1}_x${2}").str.replace(r"^-|-$", "minus")
    pairs = _with_commonest(values, bare.str.replace_all(SIGNS, ""))
    if not is_free_text:
        initials = plain.str.replace_all(r"(\w)\p{L}*\W*", "$1")
        shortened = _with_commonest(values.head(MOST_CATEGORIES), initials)
        pairs += [pair for pair in shortened if _is_abbreviation(pair[1], pair[3])]
        pairs += _initials(values.head(MOST_CATEGORIES))
    for code, text, count, usual, usual_count in pairs:
        slip = slip_between(text, usual)
        fault = slip.fault if slip and slip.fault in ODDS else Fault.VARIANT
        odds = min(ODDS[fault] * usual_count / max(count, 1) * (IN_FREE_TEXT if is_free_text else 1), MOST_ODDS)
        is_plain = _is_plain_slip(text, usual)
        if max(len(text), len(usual)) < SHORTEST or (len(texts) > MANY_NAMES and not is_plain):
            odds *= IN_FREE_TEXT
        verb = "has" if usual_count == 1 else "have"
        source = f"{counted(int(usual_count), 'cell')} of the column {verb} the proposed spelling."
        yield Hunch(code, usual, fault, odds, source, IF_VOUCHED_FOR * is_plain)


def _is_plain_slip(text: str, usual: str) -> bool:
    """All capitals, none, or doubled spaces. `LeRoy` beside `Leroy`, or `La Crosse` beside `Lacrosse`, may be meant."""
    return text in (usual.upper(), usual.lower(), usual.swapcase()) or text.split() == usual.split()


def _with_commonest(values: pl.DataFrame, group: pl.Expr) -> list[tuple[int, str, float, str, float]]:
    """Each value with the cells of all its group's rarer ones, beside the commonest with its cells."""
    values = values.with_columns(group=group).filter(pl.col("group").is_duplicated(), pl.col("group") != "")
    paired = values.select(
        "code",
        "text",
        count=pl.sum("count").over("group") - pl.first("count").over("group"),
        usual=pl.first("text").over("group"),
        usual_count=pl.first("count").over("group"),
    )
    return paired.filter(pl.col("text") != pl.col("usual"), pl.col("usual_count") > 0).rows()


def _initials(values: pl.DataFrame) -> list[tuple[int, str, float, str, float]]:
    """`M` beside `Male`, or `NY` beside `New York`, where nearly all the column is written out."""
    is_short = pl.col("text").str.contains(r"^\p{L}{1,2}$")
    short, long = values.filter(is_short), values.filter(~is_short, pl.col("count") > 0)
    if short.is_empty() or short["count"].sum() > MOST_SHORT * float(long["count"].sum()):
        return []
    initials = pl.col("text").str.replace_all(r"(\w)\w*\W*", "$1").str.to_lowercase()
    long = long.with_columns(initials=initials).filter(pl.col("initials").is_unique())
    pairs = short.join(long, left_on=pl.col("text").str.to_lowercase(), right_on="initials", maintain_order="left")
    return pairs.select("code", "text", pl.col("count") * PER_INITIAL, "text_right", "count_right").rows()


def _is_abbreviation(text: str, usual: str) -> bool:
    """`Austria` is not short for `Australia`. A full stop, or a whole word in common, shows that one is meant."""
    short, long = sorted((text, usual), key=len)
    shared = {word for word in short.split() if word.isalpha()} & set(long.split())
    dropped = len(long) - len(short)
    return abbreviates(short, long) and short != long and ("." in short or (bool(shared) and dropped >= SHORTEST))
