"""Small neural networks, whose verdicts on each block are averaged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from searchwell.extract.html.survey import Array

Layers = Sequence[tuple[Array, Array]]  # weights and biases
_BATCH = 4096  # blocks, so that a huge table does not multiply into hundreds of megabytes


def squashed(rows: Array) -> Array:
    """Counts and shares, brought to a like scale."""
    return np.asarray(np.copysign(np.log1p(10 * np.abs(rows)), rows))


def standardised(rows: Array, mean: Array, spread: Array) -> Array:
    """Bounded, so that a page unlike any in training cannot give a wild score."""
    return np.asarray(((squashed(rows) - mean) / spread).clip(-4, 4))


def activations(layers: Layers, inputs: Array) -> list[Array]:
    """The inputs, each hidden layer's outputs, and the logits."""
    *hidden, (weights, bias) = layers
    values = [inputs]
    for inner_weights, inner_bias in hidden:
        values.append(np.maximum(values[-1] @ inner_weights + inner_bias, 0))
    return [*values, values[-1] @ weights + bias]


def probability(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


class Committee:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        """`scales` has each feature's mean and spread; `members` has each network's layers."""
        self.stored = stored
        self._mean, self._spread = np.array(list(stored["scales"].values()), np.float32).T
        self._layers = [  # the members' are stacked, so that one product serves them all
            (
                np.array([weights for weights, _ in layer], np.float32),
                np.array([[bias] for _, bias in layer], np.float32),
            )
            for layer in zip(*stored["members"], strict=True)
        ]

    def predict(self, features: Mapping[str, Array]) -> Array:
        """A probability for each block."""
        columns = [features[name] for name in self.stored["scales"]]
        starts = range(0, len(columns[0]), _BATCH)
        return np.concatenate([self._judged([c[n : n + _BATCH] for c in columns]) for n in starts])

    def _judged(self, columns: list[Array]) -> Array:
        rows = np.array(columns, np.float32).T
        inputs = standardised(rows, self._mean, self._spread)
        return probability(activations(self._layers, inputs)[-1][:, :, 0].mean(0, float))
