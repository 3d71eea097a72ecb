"""All that the section listener is told, second by second. Training gets its numbers here too.

Some of it is about an earlier second, and is filled in there for hindsight to use.
"""

from collections import deque

import numpy as np

from ..music.roll import Array
from .features import CHANGES, FEATURES, SPANS, SectionFeatures
from .repeats import EDGE_FEATURES, SIDE_SECONDS

EDGES = sum(EDGE_FEATURES.values())
WIDTH = sum(FEATURES.values())
LATE_WIDTH = len(SPANS) * CHANGES + EDGES
"""These count the features that the network takes at once, and those that come late."""
LATEST_SECONDS = max(after for after, _ in SPANS)


class Evidence:
    def __init__(self, remembered: int | None = None) -> None:
        self.seconds = 0
        self.late = deque[Array](maxlen=remembered)
        self._features = SectionFeatures()

    def second(self, rows: Array) -> tuple[Array, list[int]]:
        heard, late = self._features.update(rows), self.late
        late.append(np.zeros(LATE_WIDTH, np.float32))
        self.seconds += 1
        for place, (after, _) in enumerate(SPANS):
            if after <= len(late):
                late[-after][place * CHANGES : (place + 1) * CHANGES] = heard.changes[place]
        if len(late) >= SIDE_SECONDS:
            late[-SIDE_SECONDS][-EDGES:] = heard.edges
        return heard.features, heard.pointers
