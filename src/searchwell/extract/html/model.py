"""The trained classifier, and its file."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from searchwell.extract.html.features import context
from searchwell.extract.html.forest import Forest
from searchwell.extract.html.network import Committee
from searchwell.extract.html.survey import Array, Survey

FORMAT = 1
FILE_NAME = "content-model.json"

_SURELY_NOT = 0.05  # nearly half of all blocks score less, and need no second look


@dataclass(frozen=True, slots=True)
class Model:
    """The first pass judges each block. The second revises that in the light of the others."""

    first: Committee
    second: Forest

    def score(self, page: Survey, features: dict[str, Array]) -> Array:
        """For each block, the probability that it is main content."""
        scores = self.first.predict(features)
        in_question = np.flatnonzero(scores > _SURELY_NOT)
        scores[in_question] = self.second.predict(
            features | dict(context(page, scores)), in_question
        )
        return scores


@cache
def shipped() -> Model:
    stored = json.loads(files("searchwell").joinpath("data", FILE_NAME).read_bytes())
    return Model(Committee(stored["first"]), Forest(stored["second"]))
