"""Estimates of a quantity by boosted trees and by a linear fit."""

import numpy as np

from graphmend.graph_schema.snapshot import Positions
from graphmend.imputer.boosting import Trees
from graphmend.imputer.features import Matrix, feature_terms, ordinal
from graphmend.imputer.numbers.inputs import adjacent, follows_row_order, group_means, neighbourhood, telling_groups
from graphmend.imputer.numbers.scale import Scale
from graphmend.imputer.trials import Target, View
from graphmend.rule_miner.columns import Floats, sample

MOST_ROWS = 60_000


def estimate(target: Target) -> dict[str, Floats]:
    """Each estimator's value for each of the target's cells, on the property's `Scale`."""
    estimator = _Estimator(target)
    by_view = [estimator.estimate(view) for view in target.views]
    return {name: np.concatenate([estimates[name] for estimates in by_view]) for name in by_view[0]}


class _Estimator:
    def __init__(self, target: Target) -> None:
        self.context, self.field = context, field = target.context, target.field
        numbers = context.graph.column(field).numbers
        self.scale = Scale.of(numbers)
        values = self.scale.to_model(numbers)
        self.terms = feature_terms(context, field)
        self.scales = {
            t: Scale.of(context.graph.column(t.field).numbers)
            for t in self.terms
            if context.profile[t.field].kind.is_quantity
        }
        self.groups = telling_groups(context, field, values)
        self.is_ordered = follows_row_order(values)
        self.blocks, self.companions = target.shape.cut(len(values), context.random(field, "estimates"))

    def estimate(self, view: View) -> dict[str, Floats]:
        values = self.scale.to_model(view.graph.column(self.field).numbers)
        known = np.flatnonzero(~np.isnan(values))
        known = known[sample(len(known), MOST_ROWS)]
        rows = np.concatenate([known, view.cells])
        features, is_linear = self._features(view, values, rows, len(known))
        if len(known) < 5 or not len(is_linear):
            return dict.fromkeys(
                ("trees", "linear"), np.full(len(view.cells), values[known].mean() if len(known) else 0)
            )
        line = _linear_fit(features[:, is_linear], values[known])
        # Starting from half the line gives smooth trends to the trees without tying them to it.
        trees = Trees(
            features[: len(known)],
            values[known],
            rounds=int(np.clip(len(known) ** 0.5 * 2, 40, 200)),
            start=line[: len(known)] / 2,
            objective="regression",
            learning_rate=0.12,
            num_leaves=int(np.clip(len(known) ** 0.5 / 2.5, 4, 63)),
            min_data_in_leaf=int(np.clip(len(known) // 100, 2, 20)),
            feature_fraction=0.7,
            max_bin=63 if len(known) < 5_000 else 255,
        )
        return {"trees": trees.score(features[len(known) :]) + line[len(known) :] / 2, "linear": line[len(known) :]}

    def _features(self, view: View, values: Floats, rows: Positions, fitted: int) -> tuple[Matrix, list[bool]]:
        columns: list[tuple[Floats, bool]] = []
        for term in self.terms:
            column = term.column(view.graph, rows)
            numbers = self.scales[term].to_model(column.numbers) if term in self.scales else ordinal(column)
            for companion, is_blank in self.companions.items():
                if term.depends_on(companion):  # rows to learn from lack what the holes lack
                    numbers[:fitted][is_blank[rows[:fitted]]] = np.nan
            columns.append((numbers, term in self.scales or len(column.domain) == 2))
        around = [
            *group_means(view.graph, self.groups, values, self.blocks),
            *neighbourhood(self.context, view.graph, self.field, values),
        ]
        around += adjacent(values, self.blocks) if self.is_ordered else []
        columns += [(numbers[rows], True) for numbers in around]
        features = np.array([numbers for numbers, _ in columns], np.float32).reshape(-1, len(rows)).T
        return features, [is_linear for _, is_linear in columns]


def _linear_fit(features: Matrix, labels: Floats) -> Floats:
    """Fit a ridge regression to the first rows, which have labels, and predict all. A blank counts as the mean."""
    data = np.column_stack([features, np.append(labels, np.full(len(features) - len(labels), np.nan))])
    is_known = ~np.isnan(data)
    counts = is_known[: len(labels)].sum(axis=0)
    data = np.nan_to_num(data)
    means = data[: len(labels)].sum(axis=0) / np.maximum(counts, 1)
    data = (data - means) * is_known
    spreads = np.sqrt((data[: len(labels)] ** 2).sum(axis=0) / np.maximum(counts, 1)) + 1e-9
    inputs = (data / spreads)[:, :-1]
    fitted = inputs[: len(labels)]
    weights = np.linalg.solve(fitted.T @ fitted + 2 * np.eye(inputs.shape[1]), fitted.T @ data[: len(labels), -1])
    line: Floats = np.clip(inputs @ weights + means[-1], labels.min(), labels.max())
    return line
