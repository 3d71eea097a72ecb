"""Long-term counts: what IDyOM, TP and PMI know before the first note."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from ....errors import SettingError
from ....music.notes import MelodyNote
from ..fitted import Fitted, Table, shipped
from .counts import Tree, as_tree
from .ppm import PPM
from .viewpoints import VIEWS, Past, Viewpoint, targets

USUAL_ORDERS = dict.fromkeys(VIEWS, 3) | dict.fromkeys(("interval+degree", "interval+ioi-ratio"), 2)
"""The viewpoints that are always counted, and to what order."""


def counter(alphabet_size: int, order_bound: int, known: Tree | None = None) -> PPM:
    """Plain counts, and the smoothest prediction from them."""
    return PPM(
        alphabet_size,
        order_bound=order_bound,
        exclusion=False,
        update_exclusion=False,
        shortest_deterministic=False,
        known=known,
    )


def count(melodies: Iterable[Iterable[MelodyNote]], orders: Mapping[str, int]) -> dict[str, Table]:
    viewpoints = {Viewpoint(name): order for name, order in orders.items()}
    models = {viewpoint: counter(viewpoint.size, order) for viewpoint, order in viewpoints.items()}
    for melody in melodies:
        past = Past(list(viewpoints))
        for ppm in models.values():
            ppm.new_sequence()
        for note in melody:
            symbols = targets(note)
            for viewpoint, ppm in models.items():
                if (symbol := viewpoint.symbol(symbols, past)) is not None:
                    ppm.learn(symbol)
            past.update(note, symbols)
    return {viewpoint.name: ppm.learnt() for viewpoint, ppm in models.items()}


def table(fitted: Fitted | None, name: str) -> Table:
    source = fitted if fitted and name in fitted.counts else shipped()
    if name not in source.counts:
        raise SettingError(
            f"there are no long-term counts for {name}; fit them with"
            f" `streamseg train --param viewpoints={name}`, or set memory=short"
        )
    return source.counts[name]


@lru_cache(32)
def known(fitted: Fitted | None, name: str, exclusion_order: int) -> Tree:
    return as_tree(table(fitted, name), Viewpoint(name).size, exclusion_order)
