"""The matches between two labels."""

import logging

import numpy as np

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.graph_schema.model.snapshot import Positions
from graphmend.imputer.duplicates.candidates import Pairs, candidate_pairs, each_once
from graphmend.imputer.duplicates.comparing import Comparer, Comparison
from graphmend.imputer.duplicates.grams import cosines, is_long_text, model_numbers
from graphmend.imputer.duplicates.kin import signs_of_kin
from graphmend.imputer.duplicates.logistic import fit_logistic
from graphmend.imputer.duplicates.mixture import Mixture
from graphmend.imputer.duplicates.one_to_one import exclusive_chances
from graphmend.imputer.duplicates.pools import Pool
from graphmend.imputer.duplicates.signs import not_kin
from graphmend.imputer.duplicates.teaching import Said, taught

log = logging.getLogger(__name__)
ROUNDS, MOST_PAIRS = 6, 40_000
"""The weights have settled by then, and are known well enough from so many pairs."""
MOST_MATCHED = 0.97
"""However many records have a match, the next may have none."""
SPREAD_OF_PRIOR, SPREAD_OF_EVIDENCE, SPREAD_OF_TEXT = 10, 0.45, 1
"""How far the regression may move the prior, the weight of a trait's evidence, and that of a measure of text."""
COSINE_NATS = 10
"""It brings a cosine to the scale of the other evidence."""


def match_across(pool: Pool, said: Said, things: Positions) -> tuple[Comparison, Floats]:
    """`things` numbers the records so that the duplicates within each label are equal."""
    pairs = Pairs.of(each_once([candidate_pairs(pool).keys(pool.size), *said]), pool.size)
    comparer = Comparer(pool, pairs)
    compared, (same, different) = comparer.compare(pairs), said.about(pairs, pool.size)
    counts = [len(np.unique(side)) for side in np.split(things, pool.sizes[:1])]

    def settled(log_odds: Floats, before: Floats) -> Floats:
        # Where most records have a match, a pair need only beat its rivals.
        unmatched = sum(np.log1p(-min(before.sum() / (count + 2), MOST_MATCHED)) for count in counts)
        log_odds = np.where(different, -100, np.where(same, 1000, log_odds - unmatched))
        chances = exclusive_chances(pairs, log_odds, things)
        return chances * not_kin(signs_of_kin(comparer, compared.levels, chances), compared.levels)

    mixture = Mixture.usual(pool)
    chances: Floats = np.zeros(len(pairs.first))
    for _ in range(ROUNDS):
        chances = settled(mixture.log_odds(comparer, compared), chances)
        mixture = Mixture.of(pool, compared.levels, chances)
    if texts := _text_features(pool, pairs):
        # Words are a poor measure of long texts. The pairs that lost to a rival show what is a better one.
        evidence = mixture.evidence(comparer, compared)
        features = np.vstack([np.ones(len(chances)), np.maximum(evidence, 0), np.minimum(evidence, 0), *texts])
        widths = [1, 2 * len(evidence), len(texts)]
        belief = np.repeat([mixture.prior, 1, 0], widths)
        spread = np.repeat([SPREAD_OF_PRIOR, SPREAD_OF_EVIDENCE, SPREAD_OF_TEXT], widths)
        some = sample(len(chances), MOST_PAIRS)
        for _ in range(ROUNDS):
            chances = settled(fit_logistic(features[:, some], chances[some], belief, spread) @ features, chances)
    log.info("%s: %d pairs were compared, of which about %d match", pool, len(chances), round(chances.sum()))
    return compared, taught(compared, chances, same, different)


def _text_features(pool: Pool, pairs: Pairs) -> list[Floats]:
    texts, features = [trait for trait in pool.traits if is_long_text(pool, trait)], []
    for trait in texts:
        found = cosines(trait, *pairs)
        features += [COSINE_NATS * np.nan_to_num(found), np.isnan(found).astype(float)]
    if texts:
        title = min(texts, key=lambda trait: (round((trait.codes < 0).mean(), 1), trait.lengths.mean()))
        features += [*model_numbers(title, texts, *pairs), *model_numbers(title, texts, *pairs[::-1])]
    return features
