"""Rules that conclude `id(x) = id(y)`, chosen so that a few describe the matches and seldom hold for other pairs."""

from collections.abc import Iterator
from math import log

import numpy as np
from numpy.typing import NDArray

from graphmend.graph_schema.columns.coded import Mask, sample
from graphmend.graph_schema.model.schema import Field, ValueType
from graphmend.graph_schema.rules.rule import Attribute, Constraint, Entity, Node, Pattern, Rule, RuleRecord, Strength
from graphmend.imputer.context import Context
from graphmend.imputer.duplicates.candidates import Pairs
from graphmend.imputer.duplicates.grams import LONG_TEXT
from graphmend.imputer.duplicates.pools import Pool
from graphmend.imputer.duplicates.traits import Form
from graphmend.rule_miner.matching.agreement import wilson_lower_bound
from graphmend.rule_miner.matching.distances import DISTANCES

Bits = NDArray[np.uint8]
PRECISE = 0.98
"""A rule that is right for this share of its pairs gets no further premise."""
MOST_PREMISES = (4,) * 20 + (2,) * 30 + (1,) * 30
"""Of each rule in turn. The odd matches that remain get broader rules, and not one each."""
MEASURED_PAIRS = 10_000
EDITS, WORD_SHARES = (2,), (0.5, 0.8, 0.95)
"""The thresholds that are tried for the distances `edit` and `token`."""


def identity_rules(
    context: Context, pool: Pool, matches: Pairs, compared: Pairs, is_same: Mask
) -> tuple[list[RuleRecord], NDArray[np.int64]]:
    """With the place of a rule that holds for each match, or -1. They are measured on the pairs that were compared."""
    some = sample(len(is_same), MEASURED_PAIRS)
    pairs = Pairs(*(np.concatenate(sides) for sides in zip(matches, compared.take(some), strict=True)))
    count, premises = len(matches.first), dict(_premises(context, pool, pairs))
    constraints, rules, cited = list(premises), list[RuleRecord](), np.full(count, -1)
    if not premises:
        return rules, cited
    holds = np.array(list(premises.values()))
    parts = (holds[:, :count], holds[:, count:][:, is_same[some]], holds[:, count:][:, ~is_same[some]])
    of_matches, of_same, of_different = (np.packbits(part, axis=1) for part in parts)
    left, scale = np.packbits(parts[0].any(axis=0)), len(is_same) / len(some)
    pattern = Pattern((Node("x", pool.labels[0]), Node("y", pool.labels[-1])))
    for most in MOST_PREMISES:
        if not left.any():
            break
        # A later premise about a property is the stricter, and makes an earlier one idle.
        chosen = [*{constraints[at].left: at for at in _grow(of_matches & left, of_same, of_different, most)}.values()]
        covered, same, different = (np.bitwise_and.reduce(bits[chosen]) for bits in (of_matches, of_same, of_different))
        cited[np.unpackbits(covered & left, count=count).astype(bool)] = len(rules)
        right, wrong, left = int(_count(same)), int(_count(different)), left & ~covered
        confidence = round(wilson_lower_bound(right / max(right + wrong, 1), right + wrong), 4)
        rule = Rule(
            pattern, (tuple(constraints[at] for at in sorted(chosen)),), (Constraint(Entity("x"), Entity("y")),)
        )
        rules.append(RuleRecord(rule, Strength(round((right + wrong) * scale), round(wrong * scale), confidence)))
    return rules, cited


def _count(bits: Bits) -> NDArray[np.int64]:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))


def _grow(wanted: Bits, same: Bits, different: Bits, most: int) -> list[int]:
    """Add the premise with the greatest gain, as Quinlan's FOIL does. shape of each: (premises, packed pairs)"""
    chosen, precision = list[int](), 0.0
    while len(chosen) < most and precision < PRECISE:
        right, wrong, covered = _count(same), _count(different), _count(wanted)
        precisions = (right + 1) / (right + wrong + 1)
        before = log(precision) if chosen else np.log(precisions[covered > 0]).min() - 0.1
        gains = covered * (np.log(precisions) - before)
        if gains[best := int(gains.argmax())] <= 0:
            break
        chosen, precision = [*chosen, best], precisions[best]
        wanted, same, different = wanted & wanted[best], same & same[best], different & different[best]
    return chosen


def _premises(context: Context, pool: Pool, pairs: Pairs) -> Iterator[tuple[Constraint, Mask]]:
    """As the rule language means them, which is on the values as they are spelled."""
    ends = (pairs.first, pairs.second - pool.sizes[0] * pool.is_across)
    for trait in pool.traits:
        fields = Field(pool.labels[0], trait.names[0]), Field(pool.labels[-1], trait.names[-1])
        if trait.form is Form.NEIGHBOURS or len({context.schema.type_of(field) for field in fields}) > 1:
            continue
        one, other = (context.graph.column(field).take(end) for field, end in zip(fields, ends, strict=True))
        left, right = Attribute("x", fields[0].name), Attribute("y", fields[1].name)
        is_equal = one.known & (one.codes == other.codes_in(one.domain))
        yield Constraint(left, right), is_equal
        if (
            trait.form is Form.TEXT
            and context.schema.type_of(fields[0]) is ValueType.TEXT
            and trait.lengths.mean() > 2 * max(EDITS)
        ):
            unequal = np.flatnonzero(one.known & other.known & ~is_equal)
            for name, thresholds in [("edit", EDITS), ("token", WORD_SHARES)][
                : 1 + (trait.lengths.mean() >= LONG_TEXT)
            ]:
                distances = np.where(is_equal, 0, np.nan)
                distances[unequal] = DISTANCES[name].between((one.take(unequal),), (other.take(unequal),))
                yield from ((Constraint(left, right, name, float(most)), distances <= most) for most in thresholds)
