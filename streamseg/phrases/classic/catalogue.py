"""The models of a melody, by their names for `--model`. A new one is a file and a line here."""

from collections.abc import Callable
from typing import NamedTuple

from . import dop, gpr, hybrid
from .base import Model
from .fitted import Fitted, shipped
from .grouper import Grouper
from .idyom.model import IDyOM
from .lagged import Lagged
from .lbdm import LBDM
from .pairs import PitchPairs
from .parameters import IDYOM, PICKER, Parameters
from .peaks import PeakPicker


class Entry(NamedTuple):
    build: Callable[[Parameters, Fitted | None], Model]
    parameters: tuple[str, ...]
    k: float | None = None
    """The paper's, for a model that goes through the peak picker."""
    usual: tuple[float, float] | None = None
    """The mean and deviation of its strengths on the training tunes: the picker's warm start.
    LBDM needs none, since its first strength is 1."""
    needs_pulse: bool = True
    """Some hear only pitches and seconds."""

    def picker(self, parameters: Parameters) -> PeakPicker | None:
        if self.k is None:
            return None
        return PeakPicker(
            k=self.k if parameters.k is None else parameters.k,
            half_life_notes=parameters.half_life_notes,
            warm_start=self.usual,
            deviation=parameters.deviation,
        )


def _rules(
    names: tuple[str, ...], k: float, usual: tuple[float, float], *, needs_pulse: bool = True
) -> Entry:
    lengths = ("tolerance",) * any(name.startswith(("2b", "3d")) for name in names)
    return Entry(
        lambda p, _: gpr.GroupingRules(names, tolerance=p.tolerance),
        PICKER + lengths,
        k,
        usual,
        needs_pulse,
    )


def _hybrid(parameters: Parameters, fitted: Fitted | None) -> Model:
    fit = (fitted and fitted.hybrid) or shipped().hybrid
    assert fit
    return hybrid.Hybrid(
        {name: MODELS[name].build(Parameters(), fitted) for name in hybrid.PREDICTORS},
        hybrid.PRESETS.get(parameters.preset, fit.coefficients),
        parameters.threshold or fit.thresholds.get(parameters.preset, 0.5),
    )


def _dop(parameters: Parameters, fitted: Fitted | None) -> Model:
    grammar = (fitted and fitted.grammar) or shipped().grammar
    assert grammar
    return Lagged(dop.Parser(grammar))


MODELS = {
    "lbdm": Entry(
        lambda p, _: LBDM(window_notes=p.window_notes),
        (*PICKER, "window_notes"),
        0.5,
        needs_pulse=False,
    ),
    "idyom": Entry(IDyOM, PICKER + IDYOM, 1.0, (4.7, 3.1)),
    "tp": Entry(
        lambda _, fitted: PitchPairs("tp", fitted), PICKER, 0.25, (0.5, 0.78), needs_pulse=False
    ),
    "pmi": Entry(
        lambda _, fitted: PitchPairs("pmi", fitted), PICKER, 2.0, (0.35, 0.54), needs_pulse=False
    ),
    "gpr2a": _rules(("2a",), 0.5, (0.01, 0.07)),
    "gpr2b": _rules(("2b",), 1.0, (0.13, 0.26)),
    "gpr2b-revised": _rules(("2b-revised",), 0.25, (0.12, 0.25)),
    "gpr3a": _rules(("3a",), 0.25, (0.15, 0.31), needs_pulse=False),
    "gpr3d": _rules(("3d",), 0.25, (0.03, 0.11)),
    "gprs": _rules(gpr.SUMMED, 1.5, (0.31, 0.44)),
    "grouper": Entry(lambda p, _: Lagged(Grouper(phrase_notes=p.phrase_notes)), ("phrase_notes",)),
    "hybrid": Entry(_hybrid, ("preset", "threshold")),
    "dop": Entry(_dop, ()),
}
