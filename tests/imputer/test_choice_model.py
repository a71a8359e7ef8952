"""The linear model that chooses among a cell's candidates."""

import numpy as np
import pytest

from graphmend.imputer.scoring.choice_model import choice_chances, fit_choice


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_weights_by_which_the_choices_were_made(seed):
    random, cells = np.random.default_rng(seed), np.repeat(np.arange(4_000), 3)
    features, weights = random.normal(size=(len(cells), 4)).astype(np.float32), random.uniform(-2, 2, 4)
    # With Gumbel noise, the highest score follows the softmax. The last choice is "none of them".
    scores = np.column_stack([(features @ weights).reshape(-1, 3), np.zeros(4_000)]) + random.gumbel(size=(4_000, 4))
    right = (scores.argmax(axis=1)[:, None] == np.arange(3)).ravel()
    found = fit_choice(features, cells, right, np.zeros(4))
    assert found == pytest.approx(weights, abs=0.15)
    assert choice_chances(features @ found, cells).sum() == pytest.approx(right.sum(), rel=0.03)
