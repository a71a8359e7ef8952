"""From judgements to the lines that users see: each suspect cell with its status, evidence and rule."""

import polars as pl

from graphmend.graph_schema.model.decision import Cause, Method, Status
from graphmend.graph_schema.model.repair import DOUBTS, REPAIRS, SUSPECT_FROM, Fault
from graphmend.graph_schema.model.schema import Field
from graphmend.graph_schema.rules.rule import Rule
from graphmend.graph_schema.rules.text import rule_id, rule_text
from graphmend.graph_schema.rules.words import text_in_words
from graphmend.imputer.context import Context
from graphmend.imputer.errors.case import Case, texts_at
from graphmend.imputer.errors.examining import Judgement
from graphmend.imputer.errors.witnesses import GroupWitness, RuleWitness, TextCopyWitness, Witness
from graphmend.imputer.scoring.attribution import LEAST_ALTERNATIVE, MOST_ALTERNATIVES, donor_lists
from graphmend.rule_miner.patterns.terms import Term, agreement_rule

LEAST_OFFERED = 0.25
"""A less likely value is only an alternative: the right one cannot be known."""
WITNESSES = pl.Schema(dict.fromkeys(["one", "many", "method", "rule", "source_rule"], pl.String()))


def repairs_of(case: Case, field: Field, judgement: Judgement) -> pl.DataFrame:
    context, snapshot = case.context, case.observed.snapshot
    ways = judgement.ways.filter(pl.col("doubt") >= SUSPECT_FROM).with_columns(
        pl.col("doubt").round(4), confidence=(pl.col("doubt") * pl.col("share")).round(4)
    )
    is_offered = pl.col("value").is_not_null() & (pl.col("confidence") >= LEAST_OFFERED)
    best = ways.sort(is_offered, descending=True, maintain_order=True).unique("position", keep="first").sort("position")
    best = best.with_columns(pl.when(is_offered).then(pl.col("value", "confidence", "witness", "donor")))
    others = ways.drop_nulls("value").join(best, on=["position", "value"], how="anti", maintain_order="left")
    others = others.filter(pl.col("share") >= LEAST_ALTERNATIVE)
    listed = others.group_by("position").agg(alternatives=pl.col("value").head(MOST_ALTERNATIVES))
    best = best.join(listed, on="position", how="left")
    best = best.sort("position")

    used = set(best["witness"].drop_nulls())
    described = [_described(context, w) if i in used else (None,) * 5 for i, w in enumerate(judgement.witnesses)]
    witnesses = pl.DataFrame(described, WITNESSES, orient="row").with_row_index("witness").cast({"witness": pl.Int64})
    best = best.join(witnesses, on="witness", how="left", maintain_order="left")
    counted = pl.format("{} of the {} {}", pl.col("tally").round().cast(int), pl.col("total").round().cast(int), "many")
    said = pl.when(pl.col("total") > 1).then(counted).otherwise("one")

    positions = best["position"].to_numpy()
    labels, donors = (best[name].fill_null(blank).to_numpy() for name, blank in (("donor_label", ""), ("donor", -1)))
    is_sure = pl.col("confidence") >= context.settings.min_confidence
    return best.with_columns(
        label=pl.lit(field.label),
        property=pl.lit(field.name),
        row=snapshot.rows(field.label)[positions],
        key=snapshot.keys(field.label, positions),
        old=texts_at(case.observed.column(field), positions),
        status=_choose(is_sure, Status.APPLIED, Status.SUGGESTED, Status.SKIPPED),
        cause=_choose(is_sure, Cause.SURE, Cause.UNSURE, Cause.NOTHING_FITS),
        method=pl.col("method").fill_null(Method.MODEL.value),
        source=pl.when(pl.col("fault").is_in([Fault.OTHER_VALUE, Fault.TAUGHT]) | said.is_null())
        .then(pl.coalesce("source", said))
        .otherwise(said),
        donors=donor_lists(snapshot, labels.astype(str)[:, None], donors[:, None]),
    ).select(pl.col(name).cast(dtype) for name, dtype in REPAIRS.items())


def doubts_of(case: Case, field: Field, judgement: Judgement) -> pl.DataFrame:
    cells = judgement.best.filter(pl.col("doubt") < SUSPECT_FROM)
    rows = case.observed.snapshot.rows(field.label)[cells["position"].to_numpy()]
    return cells.with_columns(label=pl.lit(field.label), property=pl.lit(field.name), row=rows).select(*DOUBTS)


def _choose(is_sure: pl.Expr, sure: str, unsure: str, without_value: str) -> pl.Expr:
    offered = pl.when(is_sure).then(pl.lit(str(sure))).otherwise(pl.lit(str(unsure)))
    return pl.when(pl.col("value").is_null()).then(pl.lit(str(without_value))).otherwise(offered)


def _described(context: Context, witness: Witness) -> tuple[str, str, str, str | None, str | None]:
    """As `WITNESSES`: the evidence of `one` record, and what follows the count of `many`."""
    if isinstance(witness, RuleWitness):
        text = rule_text(Rule.of(witness.dependency))
        method = Method.FORMULA if witness.dependency.is_formula else Method.RULE
        words = text_in_words(text, context.schema)
        many = f"linked records give the proposed value, by the rule: {words}"
        return f"The proposed value follows from the rule: {words}", many, method, witness.rule, text
    if isinstance(witness, TextCopyWitness):
        return f"The linked {witness.term} has the proposed value.", "", Method.RULE, None, None
    assert isinstance(witness, GroupWitness)
    alike = f"with the same {' and '.join(map(str, witness.key))}" if witness.key else "about the same thing"
    said = f"The other row {alike} has the proposed value.", f"other rows {alike} have the proposed value."
    if not witness.key:
        return *said, Method.RULE, None, None
    dependency = agreement_rule(context.schema, witness.key, Term.own(witness.field))
    stored = (record.rule for record in context.rules if dependency in record.rule.dependencies)
    return *said, Method.RULE, rule_id(next(stored, Rule.of(dependency))), rule_text(Rule.of(dependency))
