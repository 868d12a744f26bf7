"""Boosted decision trees, evaluated for all blocks and all trees at once.

A block starts at the first leaf of each tree and meets the tree's splits in preorder. A split
applies to it if it stands at that split's first leaf. If it then exceeds the threshold, it jumps
over the leaves on the left. So each step is a little arithmetic on bytes, with no branch.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from searchwell.extract.html.network import probability
from searchwell.extract.html.survey import Array

MAX_LEAVES = 32
_BATCH = 256  # blocks, so that the working set stays in the processor's cache


class Forest:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        """`leaves` has each tree's values from left to right. `splits` has, for each feature,
        rows of (threshold, tree, first leaf on the left, first leaf on the right)."""
        self.stored = stored
        trees = len(stored["leaves"])
        self._leaves = np.zeros((trees, MAX_LEAVES), np.float32)
        for tree, values in enumerate(stored["leaves"]):
            self._leaves[tree, : len(values)] = values
        tests: dict[tuple[int, float], int] = {}  # many trees ask the same of a feature
        splits: list[list[tuple[int, int, int]]] = [[] for _ in range(trees)]
        for feature, rows in enumerate(stored["splits"].values()):
            for threshold, tree, left, right in rows:
                test = tests.setdefault((feature, threshold), len(tests))
                splits[tree].append((left, right - left, test))
        steps = np.zeros((3, MAX_LEAVES - 1, trees), int)  # a small tree's last steps jump by 0
        for tree, own in enumerate(splits):
            preorder = sorted(own, key=lambda split: (split[0], -split[1]))
            steps[:, : len(own), tree] = np.transpose(preorder)
        self._firsts, self._jumps = steps[:2, :, :, None].astype(np.uint8)
        self._tests = steps[2]
        self._features = np.array([feature for feature, _ in tests], int)
        self._thresholds = np.array([threshold for _, threshold in tests], np.float32)[:, None]

    def predict(self, features: Mapping[str, Array], blocks: Array) -> Array:
        """A probability for each of the blocks whose numbers are given."""
        columns = np.array([features[name] for name in self.stored["splits"]], np.float32)
        totals = np.empty(len(blocks))
        for start in range(0, len(blocks), _BATCH):
            batch = slice(start, start + _BATCH)
            totals[batch] = self._total(columns.take(blocks[batch], 1))
        return probability(totals)

    def _total(self, columns: Array) -> Array:
        exceeds = columns.take(self._features, 0) > self._thresholds
        jumps = exceeds.view(np.uint8).take(self._tests, 0)  # by step, tree and block
        jumps *= self._jumps
        leaf = np.zeros(jumps.shape[1:], np.uint8)
        for first, jump in zip(self._firsts, jumps, strict=True):
            leaf += jump * (leaf == first).view(np.uint8)
        reached = leaf.T + np.arange(len(leaf)) * MAX_LEAVES
        return np.asarray(self._leaves.take(reached).sum(1))
