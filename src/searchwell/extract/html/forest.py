"""Boosted decision trees, evaluated for all blocks and all trees at once.

This is QuickScorer (Lucchese et al., 2015). A tree's leaves are the bits of an integer. Each split
that a block exceeds rules out the leaves on its left, and the first leaf still standing is the one
that the block reaches. So one look-up for each feature serves every tree.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from searchwell.extract.html.network import probability
from searchwell.extract.html.survey import Array

MAX_LEAVES = 32
_ALL_LEAVES = 2**MAX_LEAVES - 1
_BATCH = 1024  # blocks, so that the working set stays in the processor's cache


class Forest:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        """`leaves` has each tree's values from left to right. `splits` has, for each feature,
        rows of (threshold, tree, first leaf on the left, first leaf on the right), ascending."""
        self.stored = stored
        trees = len(stored["leaves"])
        self._leaves = np.zeros((trees, MAX_LEAVES), np.float32)
        for tree, values in enumerate(stored["leaves"]):
            self._leaves[tree, : len(values)] = values
        self._tables = {}
        for name, splits in stored["splits"].items():
            thresholds = np.array([split[0] for split in splits], np.float32)
            standing = np.full((len(splits) + 1, trees), _ALL_LEAVES, np.uint32)
            for row, (_, tree, left, right) in enumerate(splits, 1):
                standing[row, tree] ^= (1 << right) - (1 << left)
            self._tables[name] = thresholds, np.bitwise_and.accumulate(standing)

    def predict(self, features: Mapping[str, Array], blocks: Array) -> Array:
        """A probability for each of the blocks whose numbers are given."""
        columns = np.array([features[name] for name in self._tables], np.float32).take(blocks, 1)
        totals = np.empty(columns.shape[1])
        trees = len(self._leaves)
        # Counting the bits up to and including the first one standing gives its position plus 1.
        offsets = np.arange(trees) * MAX_LEAVES - 1
        for start in range(0, len(totals), _BATCH):
            batch = columns[:, start : start + _BATCH]
            left = np.full((batch.shape[1], trees), _ALL_LEAVES, np.uint32)
            for column, (thresholds, standing) in zip(batch, self._tables.values(), strict=True):
                left &= standing.take(thresholds.searchsorted(column), 0)
            reached = np.bitwise_count(left ^ (left - np.uint32(1))) + offsets
            totals[start : start + _BATCH] = self._leaves.take(reached).sum(1)
        return probability(totals)
