"""The pulse's sums over the chances of the tempi, and of the places in the bar."""

import math

import numpy as np

from ...compiled import Doubles, Vector, helper, kernel
from ..notes import TICKS_PER_BEAT as TICKS
from .network import METRES, TEMPI_PER_OCTAVE

NEAR_TEMPI = 4
"""Tempi this many steps apart, or about 12%, are the same beat."""
TRUST = 1.0
"""The power, for each second, to which the network's answers are taken. Each repeats much of the
last, so they are not new evidence in full."""
LEAST_TRUST = 0.3
SLIP_CHANCE, RUBATO_SLIP_CHANCE = 0.001, 0.2
"""The chance at each attack that the count was lost, for a steady player and in free rubato."""
BAR_SLIP_CHANCE = 0.0003
"""The chance at each attack that the beat holds, but the bar does not."""
SPREAD, SPREAD_GROWTH = 0.5, 0.04
"""The ticks by which an attack may miss the count, and more for each tick since the last."""
FURTHEST_MISS = 4


@helper
def _near(tempi: Vector, tempo: int) -> range:
    return range(max(tempo - NEAR_TEMPI, 0), min(tempo + NEAR_TEMPI + 1, len(tempi)))


@kernel
def best_tempo(tempi: Vector, present: int) -> tuple[int, float]:
    """The tempo with the most chance near it, and its lead over the present one in log-odds."""
    nearby = np.full(len(tempi), 1e-6)
    for tempo in range(len(tempi)):
        for other in _near(tempi, tempo):
            nearby[tempo] += tempi[other]
    best = int(nearby.argmax())
    return best, math.log(nearby[best] / nearby[present])


@kernel
def centre_of(tempi: Vector, tempo: int) -> tuple[float, float]:
    """The mean of the tempi near this one, with their halves and doubles, and their chance."""
    total = weighted = 0.0
    for near in _near(tempi, tempo):
        chance = 1e-9
        for other in (near - TEMPI_PER_OCTAVE, near, near + TEMPI_PER_OCTAVE):
            if 0 <= other < len(tempi):
                chance += tempi[other]
        total += chance
        weighted += chance * near
    return weighted / total, total


@helper
def _by_tick(chances: Doubles) -> Doubles:
    sums = np.zeros(TICKS)
    for place in range(len(chances)):
        sums[place % TICKS] += chances[place]
    return sums


@kernel
def believe(belief: Doubles, places: Vector, ticks: float, doubt: float, seconds: float) -> None:
    """Move the belief on by about that many ticks, and weigh it by the network's answer."""
    spread = (SPREAD + SPREAD_GROWTH * max(ticks, 0)) * (1 + doubt)
    moved = np.zeros(len(belief))
    for move in range(round(ticks) - FURTHEST_MISS, round(ticks) + FURTHEST_MISS + 1):
        chance, first = math.exp(-0.5 * ((move - ticks) / spread) ** 2), 0
        for metre in METRES:
            length = metre * TICKS
            to = move % length
            for tick in range(length):
                moved[first + to] += chance * belief[first + tick]
                to = to + 1 if to + 1 < length else 0
            first += length
    by_tick = _by_tick(moved)
    slip = SLIP_CHANCE * (RUBATO_SLIP_CHANCE / SLIP_CHANCE) ** doubt * by_tick.sum() / len(belief)
    trust = np.float32(min(max(TRUST * seconds, LEAST_TRUST, doubt), 1.0))
    for place in range(len(belief)):
        moved[place] += slip + BAR_SLIP_CHANCE * TICKS / len(belief) * by_tick[place % TICKS]
        moved[place] *= (places[place] + np.float32(1e-6)) ** trust
    total = moved.sum()
    for place in range(len(belief)):
        belief[place] = moved[place] / total


@kernel
def likeliest_tick(belief: Doubles) -> int:
    """Since the beat."""
    return int(_by_tick(belief).argmax())


@kernel
def chance_near(places: Vector, position: int) -> float:
    """That the attack is within a tick of that part of a beat."""
    chance = 0.0
    for off in (-1, 0, 1):
        for place in range((position + off) % TICKS, len(places), TICKS):
            chance += places[place]
    return min(chance, 1.0)
