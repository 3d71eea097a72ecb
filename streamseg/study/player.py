"""Learning one player from a few marked takes, as a small correction to the listener's log-odds."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from ..config.controls import RANGES
from ..config.profile import FORMAT_VERSION, Correction, Player, Profile, Sign
from ..engine.segmenter import Segmenter
from ..files.piece import Piece
from ..phrases.features import MOMENT_FEATURES
from ..phrases.network import Network
from ..work import Progress, spread
from . import logistic
from .scoring import measures
from .training.listener_examples import observe, steps

SIGNS: tuple[Sign, ...] = get_args(Sign)
STIFFNESS = (200.0, 0.5, *[10.0] * len(SIGNS))
"""How hard the scale, the shift and each sign are held to no change."""
LEAN = 0.5
"""Corrected log-odds are honest about their doubt, so the usual thresholds fire too seldom."""
CAUTIOUS_STIFFNESS, CAUTIOUS_SHARE = (200.0, 0.5, *[60.0] * len(SIGNS)), 0.5
"""A few takes have quirks of their own. A cautious correction is stiffer, and goes half the way."""
TRIAL_NOTES, TRIAL_TAKES = 20_000, 24
FEW_MARKS = 100


class _Candidate(NamedTuple):
    player: Player
    margin: float
    """The gain in F1 that it needs with `FEW_MARKS`. The gain may be luck, and a bolder change then
    costs more on other music. More marks leave less to luck."""


class _Grain(NamedTuple):
    """The usual length of a phrase. It has none in bars if no take has a pulse."""

    seconds: float
    bars: float | None


def _hear(piece: Piece) -> NDArray[np.float64]:
    """For each attack but the first: whether it is marked, both log-odds, and the signs."""
    rows = [np.zeros((0, 3 + len(SIGNS)))]
    for example in observe(piece):
        attacks, network = example.attacks, Network()
        live = [network.step(*told).phrase for told in steps(example)]
        grouped = np.flatnonzero(attacks["grouped"]).tolist()
        hindsight = list(map(max, network.look_back(0, len(live), grouped, ended=True)))
        signs = attacks["features"][:, [MOMENT_FEATURES.index(sign) for sign in SIGNS]]
        truth = attacks["right"][:, 0]
        rows.append(np.column_stack([truth > 0.5, live, hindsight, signs])[1:][truth[1:] >= 0])
    return np.concatenate(rows)


def _corrections(
    heard: NDArray[np.float64], stiffness: Sequence[float], share: float = 1.0
) -> tuple[Correction, Correction]:
    """Give one for the live log-odds, and one for hindsight's."""
    truth, signs, corrections = heard[:, 0], heard[:, 3:], []
    for log_odds in (heard[:, 1], heard[:, 2]):
        rows = np.column_stack([log_odds, np.ones(len(log_odds)), signs])
        unchanged = np.eye(rows.shape[1])[0]
        change = logistic.fit(rows, truth, unchanged, stiffness) - unchanged
        scale, shift, *weights = (unchanged + share * change).round(3).tolist()
        corrections.append(Correction(scale, shift, dict(zip(SIGNS, weights, strict=True))))
    return corrections[0], corrections[1]


def _f1(job: tuple[Player, Piece]) -> float:
    player, piece = job
    engine = Segmenter(profile=Profile(format_version=FORMAT_VERSION, player=player))
    guesses = measures.guesses(piece, list(engine.play(piece.messages())), "phrase")
    return fmean(measures.tally(piece.texture, piece.phrases, g).f1 for g in guesses.values())


def _phrase_lengths(piece: Piece) -> tuple[list[float], list[float]]:
    """In seconds and, if it has a pulse, in bars."""
    seconds = [b - a for a, b in pairwise([piece.notes[0][0], *piece.phrases])]
    events = Segmenter(model="never", beats=True).play(piece.messages())
    bars = [60 * e["beats_per_bar"] / e["tempo"] for e in events if e["event_type"] == "beat"]
    return seconds, np.divide(seconds, median(bars)).tolist() if bars else []


def _usual_grain(pieces: Sequence[Piece]) -> _Grain:
    lengths = list(map(_phrase_lengths, pieces))
    seconds, bars = ([*one[unit] for one in lengths] for unit in (0, 1))
    least, most = RANGES["grain"]
    return _Grain(
        round(min(max(median(seconds), least), most), 1),
        min(max(round(median(bars)), least), most) if bars else None,
    )


def _candidates(rows: NDArray[np.float64], grain: _Grain) -> list[_Candidate]:
    """The first changes nothing. Beside a grain, a correction would do the same work twice."""
    live, hindsight = _corrections(rows, STIFFNESS)
    unchanged = Correction(1, 0, {})
    return [
        _Candidate(Player(unchanged, unchanged), 0.0),
        _Candidate(Player(*_corrections(rows, CAUTIOUS_STIFFNESS, CAUTIOUS_SHARE)), 0.03),
        _Candidate(Player(live, hindsight, lean=LEAN), 0.1),
        _Candidate(Player(live, hindsight), 0.1),
        _Candidate(Player(unchanged, unchanged, grain=grain.seconds), 0.05),
        _Candidate(Player(unchanged, unchanged, grain_bars=grain.bars), 0.04),
    ]


def fit_player(pieces: Sequence[Piece], progress: Progress) -> Player:
    notes = np.cumsum([len(piece.notes) for piece in pieces])
    large = bool(notes[-1] > 3000)
    heard = list(spread(_hear, pieces, "Hearing the takes", progress, worth_it=large))

    # Each take is played again with corrections fitted to the others, since a correction always
    # suits the takes that it came from. The listener is changed only if that is clearly better.
    tried = pieces[: min(1 + int(np.searchsorted(notes, TRIAL_NOTES)), TRIAL_TAKES)]
    grain, jobs = _usual_grain(tried), []
    for number, piece in enumerate(tried):
        others = heard[:number] + heard[number + 1 :] or heard
        jobs += [(one.player, piece) for one in _candidates(np.concatenate(others), grain)]
    f1s = list(spread(_f1, jobs, "Trying a grain", progress, worth_it=large))
    means = np.reshape(f1s, (len(tried), -1)).mean(0)
    marks = max(sum(len(piece.phrases) for piece in tried), FEW_MARKS)
    candidates = _candidates(np.concatenate(heard), grain)
    means -= np.multiply([one.margin for one in candidates], math.sqrt(FEW_MARKS / marks))
    return candidates[int(means.argmax())].player
