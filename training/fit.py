"""Trains the two passes with LightGBM, and converts its trees to the form that ships."""

import lightgbm
import numpy as np

from searchwell.extract.html.features import context
from searchwell.extract.html.forest import Forest
from searchwell.extract.html.model import Model

FIRST_TREES = 40  # for each half of the domains
SECOND_TREES = 128
MAX_PAGE_WEIGHT = 2
TOTAL_RATE = 7  # the learning rate times the number of trees
NEWS_WEIGHT = 3  # news is a seventeenth of the pages, and is labelled more strictly
PARAMETERS = {
    "objective": "cross_entropy",
    "num_leaves": 32,
    "feature_fraction": 0.3,
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 120,
    "lambda_l2": 400,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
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
    firsts = [_boost(half, [e.features for e in half], FIRST_TREES) for half in halves]
    tables = []
    for half, booster in zip(halves, reversed(firsts), strict=True):
        other = _forest([booster])
        tables += [e.features | dict(context(e.survey, other.predict(e.features))) for e in half]
    return Model(_forest(firsts), _forest([_boost(halves[0] + halves[1], tables, SECOND_TREES)]))


def _weights(example):
    if example.sample.collection == "news":
        return example.weights * NEWS_WEIGHT
    # A reference that leaves out most of a long page must not outweigh many ordinary pages.
    return example.weights * min(1, MAX_PAGE_WEIGHT / example.weights.sum())


def _boost(examples, tables, rounds):
    names = list(tables[0])
    labels = np.concatenate([e.labels for e in examples])
    weights = np.concatenate([_weights(e) for e in examples])
    weights *= 2 / weights.mean()
    # Light blocks are sampled, and weigh more to make up for it.
    chosen = np.random.default_rng(0).random(len(weights)) < weights
    rows = np.array([np.concatenate([t[name] for t in tables])[chosen] for name in names], "f4").T
    data = lightgbm.Dataset(
        rows, labels[chosen], weight=np.maximum(weights[chosen], 1), feature_name=names
    )
    return lightgbm.train(PARAMETERS | {"learning_rate": TOTAL_RATE / rounds}, data, rounds)


def _forest(boosters):
    """The mean of the boosters."""
    splits, leaves = {}, []

    def walk(node, names):
        values = leaves[-1]
        if "leaf_value" in node:
            values.append(round(node["leaf_value"] / len(boosters), 4))
            return
        left = len(values)
        walk(node["left_child"], names)
        split = [float(f"{node['threshold']:.7g}"), len(leaves) - 1, left, len(values)]
        splits.setdefault(names[node["split_feature"]], []).append(split)
        walk(node["right_child"], names)

    for booster in boosters:
        for tree in booster.dump_model()["tree_info"]:
            leaves.append([])
            walk(tree["tree_structure"], booster.feature_name())
    return Forest({"splits": {n: sorted(rows) for n, rows in splits.items()}, "leaves": leaves})
