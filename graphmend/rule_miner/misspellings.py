"""Texts that break the format of their column: a rare spelling that lies close to a common one."""

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from graphmend.graph_schema.columns.coded import Column, Mask

COMMON = 5
"""A form that this many cells have is one of the column's formats."""
REGULAR = 0.85
"""A column has formats only if they cover this share of its cells."""
RARER_BY = 4
"""A misspelling is this much rarer than its format, or the square of it if it is common itself."""
MOST_DIFFERENT = 0.4
"""The share of its characters. A text that differs more is another word."""
MOST_FORMS = 5_000
"""Each rare form is compared with each common one."""
NEIGHBOURS_OF_A_CODE = 3
"""A form that is one edit from this many others is one more code."""


def misspelt(column: Column) -> pl.DataFrame:
    """For each suspect value: its `code`, the `format` that it lies close to, and the `expected` value, if one fits."""
    counts = np.bincount(column.codes[column.known], minlength=len(column.domain))
    values = pl.DataFrame({"value": column.domain.values, "count": counts}).with_row_index("code")
    # Digits are expected to vary, and so is how many there are.
    values = values.with_columns(form=pl.col("value").str.replace_all(r"\d", "9")).with_columns(
        family=pl.col("form").str.replace_all("9+", "9")
    )
    values = values.with_columns(cells=pl.col("count").sum().over("family"))
    forms = values.group_by("form").agg(pl.col("cells").first()).sort("cells", "form", descending=[True, False])
    common = forms.filter(pl.col("cells") >= COMMON).head(MOST_FORMS)
    rare = forms.filter(pl.col("cells") * RARER_BY <= forms["cells"][0]).tail(MOST_FORMS)
    found = pl.DataFrame(schema={"form": pl.String, "format": pl.String})
    if len(rare) and len(common) and counts[values["cells"] >= COMMON].sum() >= REGULAR * counts.sum():
        edits = process.cdist(rare["form"], common["form"], scorer=Levenshtein.distance)
        lengths, cells = rare["form"].str.len_chars().to_numpy()[:, None], rare["cells"].to_numpy()[:, None]
        is_rarer = cells * np.where(cells < COMMON, RARER_BY, RARER_BY**2) <= common["cells"].to_numpy()
        is_near = (edits <= np.maximum(MOST_DIFFERENT * lengths, 1)) & (edits < lengths) & is_rarer
        is_near &= (is_near & (edits == 1)).sum(axis=1, keepdims=True) < NEIGHBOURS_OF_A_CODE
        is_near &= ~_has_only_common_words(rare, common)[:, None]  # known words in a new order are no typo
        nearest = np.where(is_near, edits, np.inf).argmin(axis=1)
        found = rare.select("form", format=common["form"][nearest]).filter(is_near.any(axis=1))
    suspects = values.join(found, on="form", maintain_order="left")
    fitting = (
        values.sort("count", descending=True, maintain_order=True)
        .group_by("form")
        .agg(pl.col("value").head(MOST_FORMS))
    )
    choices = dict(fitting.filter(pl.col("form").is_in(found["format"].to_list())).iter_rows())
    expected = [_nearest(value, choices[form]) for value, form in suspects.select("value", "format").iter_rows()]
    return suspects.select("code", "format", expected=pl.Series(expected, dtype=pl.String))


def _has_only_common_words(rare: pl.DataFrame, common: pl.DataFrame) -> Mask:
    """Whether each of a form's words is also in a form that more cells have."""
    most = {word: cells for form, cells in common.reverse().iter_rows() for word in form.split(" ")}
    return np.array(
        [" " in form and all(most.get(w, 0) > cells for w in form.split(" ")) for form, cells in rare.iter_rows()]
    )


def _nearest(value: str, choices: list[str]) -> str:
    """Of equally near values, the first, which is the commonest."""
    return choices[int(process.cdist([value], choices, scorer=Levenshtein.distance).argmin())]
