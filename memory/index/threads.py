"""Scoring the turns of a conversation in their context.

The turn that holds an answer often lacks the question's words: they are in the turns around it.
"""

import numpy as np
from numpy.typing import NDArray

from memory.index.keywords import Floats, Mask

Rows = NDArray[np.intp]

# The shares of other turns' scores that a turn gains.
AFTER_QUESTION = 0.8
FROM_PREVIOUS = 0.5
FROM_NEXT = 0.3
FROM_TWO_AWAY = 0.3  # in a dialogue, the same speaker's
FROM_THREAD = 0.4  # of its best turn
SUBSTANCE = 0.3  # a power of length: "Oh, which one?" matches easily and tells nothing


class Threads:
    """`numbers` gives each row's thread, and 0 for a row that stands alone."""

    def __init__(self, numbers: NDArray[np.int64], asks: Mask, lengths: Floats) -> None:
        self._numbers = numbers
        self._asks = asks
        self._lengths = lengths
        self._usual_length = float(lengths[numbers != 0].mean()) if numbers.any() else 1.0

    def holds(self, rows: Rows) -> Mask:
        held: Mask = self._beside(rows, -1) != self._beside(rows, 1)
        return held

    def widened(self, rows: Rows) -> Rows:
        """The rows and their neighbours, in order."""
        return np.unique(np.concatenate([self._beside(rows, step) for step in (-1, 0, 1)]))

    def in_context(self, rows: Rows, own: Floats) -> Floats:
        """New scores for `rows`, which are in order. One that stands alone is its own thread."""
        held = self.holds(rows)
        if not held.any():
            return own

        def at(step: int) -> Floats:
            others = self._beside(rows, step)
            places = np.minimum(np.searchsorted(rows, others), len(rows) - 1)
            return np.where((others != rows) & (rows[places] == others), own[places], 0)

        previous = np.where(self._asks[rows - 1], AFTER_QUESTION, FROM_PREVIOUS) * at(-1)
        nearby = np.maximum(previous, FROM_NEXT * at(1)) + FROM_TWO_AWAY * np.maximum(at(-2), at(2))
        _, thread = np.unique(np.where(held, self._numbers[rows], -1 - rows), return_inverse=True)
        best = np.zeros_like(own)
        np.maximum.at(best, thread, own)
        size = np.clip(self._lengths[rows] / max(self._usual_length, 1), 0.1, 2)
        scores = (own + nearby + FROM_THREAD * best[thread]) * np.where(held, size**SUBSTANCE, 1)
        return np.asarray(scores, np.float32)

    def _beside(self, rows: Rows, step: int) -> Rows:
        """The row so many steps along each one's thread, or itself if there is none."""
        others = rows + step
        others = np.where((others >= 0) & (others < len(self._numbers)), others, rows)
        joined = (self._numbers[rows] != 0) & (self._numbers[rows] == self._numbers[others])
        return np.where(joined, others, rows)
