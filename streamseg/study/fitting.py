"""Fitting a profile to someone's music."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..config.profile import FORMAT_VERSION, Profile
from ..engine import batch
from ..errors import SettingError
from ..files.piece import Piece
from ..phrases.classic import dop, hybrid
from ..phrases.classic.catalogue import MODELS
from ..phrases.classic.fitted import Fitted, HybridFit
from ..phrases.classic.idyom import long_term
from ..phrases.classic.idyom.viewpoints import Viewpoint
from ..phrases.classic.parameters import Parameters
from ..sections.subsets import FAMILIES
from ..work import Progress, spread
from . import logistic
from .player import fit_player
from .scoring import agreement, density

PARTS = ("player", "counts", "hybrid", "dop")
FEWEST_MARKS = 5
THRESHOLDS = np.linspace(0.02, 0.98, 49)


class _Song(NamedTuple):
    tune: batch.Tune
    starts: NDArray[np.bool_] | None
    """If the piece is marked, this says whether each note starts a phrase."""


def fit(
    pieces: Sequence[Piece],
    parts: Collection[str],
    parameters: Parameters,
    *,
    finest: bool,
    progress: Progress,
) -> Profile:
    """Learn from the cluster of listeners with the fewest boundaries or, if `finest`, the most."""
    profile = Profile(format_version=FORMAT_VERSION)
    if "novelty" in parts:
        found_subsets = {
            medium: [FAMILIES[medium].names[c] for c in density.search(ours, parameters.percentile)]
            for medium, ours in density.measure(pieces, parameters, progress).items()
        }
        profile = replace(profile, subsets=found_subsets)
        if not (parts := set(parts) - {"novelty"}):
            return profile
    pieces = [
        replace(piece, phrases=(agreement.segmentations(piece) or [[]])[-finest], listeners={})
        for piece in pieces
    ]
    marked = [piece for piece in pieces if piece.phrases]
    if set(parts) != {"counts"} and (found := sum(len(p.phrases) for p in marked)) < FEWEST_MARKS:
        raise SettingError(
            f"the music has {found} marks, and {FEWEST_MARKS} are the fewest to learn from;"
            " mark more, or use --fit counts, which needs none"
        )
    large = sum(len(piece.notes) for piece in pieces) > 10_000
    songs: list[_Song] = []
    if set(parts) != {"player"}:
        heard = spread(_songs, pieces, "Finding the tunes", progress, worth_it=large)
        songs = [*piece for piece in heard]
    if "counts" in parts:
        asked = {
            Viewpoint(name).name: parameters.long_order_bound for name in parameters.viewpoints
        }
        counts = long_term.count(
            (song.tune.notes for song in songs), long_term.USUAL_ORDERS | asked
        )
        profile = replace(profile, counts=counts)
    songs = [song for song in songs if song.starts is not None]
    if "dop" in parts:
        attacks = ({note.attack for note in np.array(t.notes)[starts]} for t, starts in songs)
        profile = replace(
            profile, grammar=dop.learn(zip((s.tune.notes for s in songs), attacks, strict=True))
        )
    if "hybrid" in parts:
        curves = list(
            spread(
                partial(_predictors, profile), songs, "Fitting the hybrid", progress, worth_it=large
            )
        )
        profile = replace(profile, hybrid=_fit_hybrid(curves, songs))
    if "player" in parts:
        profile = replace(profile, player=fit_player(marked, progress))
    return profile


def _songs(piece: Piece) -> list[_Song]:
    songs = []
    for tune in batch.tunes(piece.messages()):
        starts = np.zeros(len(tune.notes) + 1, bool)
        starts[np.searchsorted(tune.onsets, np.array(piece.phrases) - 0.02)] = True
        starts[0] = False
        songs.append(_Song(tune, starts[:-1] if piece.phrases else None))
    return songs


def _predictors(fitted: Fitted, song: _Song) -> NDArray[np.float64]:
    models = (MODELS[name].build(Parameters(), fitted) for name in hybrid.PREDICTORS)
    return np.array([model.strengths(song.tune.notes)[1:] for model in models])


def _fit_hybrid(curves: list[NDArray[np.float64]], songs: list[_Song]) -> HybridFit:
    columns = dict(zip(hybrid.PREDICTORS, np.concatenate(curves, 1), strict=True))
    truth = np.concatenate([song.starts[1:] for song in songs if song.starts is not None])
    coefficients = {name: round(w, 4) for name, w in logistic.eliminate(columns, truth).items()}

    def threshold(weights: Mapping[str, float]) -> float:
        terms = (weights.get(name, 0) * column for name, column in columns.items())
        log_odds = weights["intercept"] + sum(terms)
        guesses = (log_odds > np.log(p / (1 - p)) for p in THRESHOLDS)
        f1s = [2 * (guess & truth).sum() / (guess.sum() + truth.sum() + 1e-9) for guess in guesses]
        return round(float(THRESHOLDS[np.argmax(f1s)]), 2)

    sets = {"fitted": coefficients, **hybrid.PRESETS}
    return HybridFit(coefficients, {name: threshold(weights) for name, weights in sets.items()})
