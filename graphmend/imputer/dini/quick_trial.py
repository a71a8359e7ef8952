"""Whether DINI is worth its time on a property, judged by a network so small that it needs no torch."""

import logging

import numpy as np
from scipy.optimize import minimize

from graphmend.graph_schema.columns.coded import Floats, sample
from graphmend.imputer.features.grid import grid_of
from graphmend.imputer.proposers.numbers.estimators import LANDMARKS, Regressors, tame_rows
from graphmend.imputer.proposers.numbers.inputs import Inputs
from graphmend.imputer.scoring.blend import fit_weights
from graphmend.imputer.trials.gain import Gain
from graphmend.imputer.trials.trials import Trials
from graphmend.imputer.trials.view import View

log = logging.getLogger(__name__)

MOST_ROWS, HIDDEN_ONE_IN = 1_500, 3
"""Enough to show a gain of a few percent, within a tenth of a second."""
LEAST_GAIN = 0.15
"""Of the mean error. The small network serves one property alone. Where it gains less, DINI gains next to nothing."""
UNITS, STEPS, RIDGE = 12, 80, 1.0
"""Of the small network. It only has to find a curve that the other estimators miss."""


def reason_to_skip(trials: Trials) -> str | None:
    if grid_of(trials.context, trials.field.label):
        return None  # nothing else judges a grid's free places by the row's results
    gain = _gain(trials)
    log.info("%s: a small network takes %.0f%% off the error", trials.field, 100 * gain.share)
    return None if gain.reaches(LEAST_GAIN) else "a quick trial showed no gain"


def _gain(trials: Trials) -> Gain:
    context, field = trials.context, trials.field
    inputs = Inputs.of(context, field)
    known = tame_rows(inputs.own.values(context.graph))
    known = known[sample(len(known), MOST_ROWS)]
    hidden, learned = np.split(known, [len(known) // HIDDEN_ONE_IN])
    view = View(context.graph.hiding(field, hidden), field, hidden, np.zeros(len(hidden), bool))
    linear, others = inputs.tables(context, trials.shape.blocks_for_models(context, field), view, learned)
    numbers, truth = (inputs.own.values(context.graph, rows) for rows in (learned, hidden))
    split = len(learned)

    fit = Regressors.fit(linear[:split], others[:split], numbers, 1, LANDMARKS[0])
    without = fit.predict(linear[split:], others[split:])
    filled = fit.gaussian.complete(np.column_stack([linear, np.full(len(linear), np.nan)]))
    line, scaled = filled[:, -1], (filled - filled.mean(axis=0)) / (filled.std(axis=0) + 1e-6)
    curve = line[split:] + _small_network(scaled[:split], numbers - line[:split], scaled[split:])
    tables = without, np.column_stack([without, curve])
    return Gain.between(*(np.abs(table @ fit_weights(table, truth) - truth) for table in tables))


def _small_network(inputs: Floats, targets: Floats, asked: Floats) -> Floats:
    """One layer of tanh units, fitted by L-BFGS on the squared errors."""
    inputs, asked = (np.column_stack([table, np.ones(len(table))]) for table in (inputs, asked))
    width, size = inputs.shape[1], targets.std() + 1e-9

    def loss_and_slope(weights: Floats) -> tuple[float, Floats]:
        first, last = weights[:-UNITS].reshape(width, UNITS), weights[-UNITS:]
        states = np.tanh(inputs @ first)
        errors = states @ last - targets / size
        slope = np.append(inputs.T @ (np.outer(errors, last) * (1 - states**2)), errors @ states)
        return (errors @ errors + RIDGE * weights @ weights) / 2, slope + RIDGE * weights

    start = np.random.default_rng(0).normal(size=(width + 1) * UNITS) / width**0.5
    weights = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x
    return np.asarray(size * np.tanh(asked @ weights[:-UNITS].reshape(width, UNITS)) @ weights[-UNITS:])
