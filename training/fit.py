"""Trains the two passes with LightGBM, and converts its trees to the form that ships."""

import lightgbm
import numpy as np

from searchwell.extract.html.features import context
from searchwell.extract.html.forest import Forest
from searchwell.extract.html.model import Model

FIRST_TREES = 40  # for each half of the domains
SECOND_TREES = 80
NEWS_WEIGHT = 3  # news is a seventeenth of the pages, and is labelled more strictly
PARAMETERS = {
    "objective": "cross_entropy",
    "num_leaves": 32,
    "learning_rate": 0.1,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 100,
    "lambda_l2": 300,
    "max_bin": 63,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 0,
    "verbose": -1,
}


def fit(examples):
    """The first pass is the mean of two forests, each trained on half of the domains, so that the
    second can learn from scores given to pages that the scorer has not seen."""
    halves = [[e for e in examples if e.sample.fold(2, "half") == half] for half in (0, 1)]
    firsts = [_boost(half, [e.features for e in half], FIRST_TREES, 0.17) for half in halves]
    tables = []
    for half, trees in zip(halves, reversed(firsts), strict=True):
        other = _forest(trees)
        tables += [e.features | dict(context(e.survey, other.predict(e.features))) for e in half]
    second = _boost(halves[0] + halves[1], tables, SECOND_TREES, 0.08)
    return Model(_forest(firsts[0] + firsts[1], scale=0.5), _forest(second))


def _boost(examples, tables, rounds, rate):
    names = list(tables[0])
    rows = np.empty((sum(len(e.labels) for e in examples), len(names)), np.float32, order="F")
    for column, name in enumerate(names):
        rows[:, column] = np.concatenate([table[name] for table in tables])
    labels = np.concatenate([e.labels for e in examples])
    weights = np.concatenate(
        [e.weights * (NEWS_WEIGHT if e.sample.collection == "news" else 1) for e in examples]
    )
    weights /= weights.mean()
    # Light blocks are sampled, and weigh more to make up for it.
    chosen = np.random.default_rng(0).random(len(weights)) < weights
    data = lightgbm.Dataset(rows[chosen], labels[chosen], weight=np.maximum(weights[chosen], 1))
    booster = lightgbm.train(PARAMETERS | {"learning_rate": rate}, data, rounds)
    return [(tree["tree_structure"], names) for tree in booster.dump_model()["tree_info"]]


def _forest(trees, scale=1.0):
    splits, leaves = {}, []

    def walk(node, names):
        values = leaves[-1]
        if "leaf_value" in node:
            values.append(round(node["leaf_value"] * scale, 4))
            return
        left = len(values)
        walk(node["left_child"], names)
        split = [float(f"{node['threshold']:.7g}"), len(leaves) - 1, left, len(values)]
        splits.setdefault(names[node["split_feature"]], []).append(split)
        walk(node["right_child"], names)

    for root, names in trees:
        leaves.append([])
        walk(root, names)
    return Forest({"splits": {n: sorted(rows) for n, rows in splits.items()}, "leaves": leaves})
