"""Labels run A, B, ... Z, A2, B2, and so on. Music that returns gets the label that it had."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from string import ascii_uppercase

REMEMBERED = 26
"""Beyond this many labels, the one that has gone unused for longest is forgotten."""


class Labels[Outline]:
    """An `Outline` is whatever phrases or sections are compared by."""

    def __init__(
        self, compare: Callable[[Outline, Iterable[Outline]], Iterable[float]], threshold: float
    ) -> None:
        """`compare` gives an outline's likeness to each earlier one. A return beats `threshold`."""
        self._compare, self._threshold = compare, threshold
        self._outlines = OrderedDict[str, Outline]()
        self._given = 0

    def label(self, outline: Outline) -> str:
        outlines = self._outlines
        likeness = dict(zip(outlines, self._compare(outline, outlines.values()), strict=True))
        best = max(likeness, key=likeness.__getitem__, default=None)
        if best and likeness[best] > self._threshold:
            outlines.move_to_end(best)
            return best
        label = self.new_label()
        outlines[label] = outline
        if len(outlines) > REMEMBERED:
            outlines.popitem(last=False)
        return label

    def new_label(self) -> str:
        rounds, place = divmod(self._given, len(ascii_uppercase))
        self._given += 1
        letter = ascii_uppercase[place]
        return f"{letter}{rounds + 1}" if rounds else letter
