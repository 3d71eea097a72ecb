"""Each model against the output of its reference program."""

import math
from itertools import pairwise

import numpy as np
import pytest
from pytest import approx

from streamseg.phrases.classic.grouper import Grouper
from streamseg.phrases.classic.idyom.combining import Combiner
from streamseg.phrases.classic.idyom.ppm import PPM
from streamseg.phrases.classic.lbdm import LBDM
from streamseg.phrases.classic.peaks import PeakPicker

from ...playing import melody, oracle


def cases(name, keep=lambda case: True):
    found = [case for case in oracle(name)["cases"] if keep(case)]
    return pytest.mark.parametrize("case", found, ids=[case["name"] for case in found])


@cases("ppm")
def test_ppm_matches_the_r_package(case):
    ppm = PPM(**case["options"])
    for sequence in case["pretrain"]:
        for symbol in sequence:
            ppm.learn(symbol)
        ppm.new_sequence()
    probabilities, entropies = [], []
    for symbol in case["sequence"]:
        distribution = ppm.predict()
        probabilities.append(distribution[symbol])
        entropies.append(Combiner([len(distribution)]).entropies_bits(np.array(distribution))[0])
        (ppm.learn if case["train_during_prediction"] else ppm.follow)(symbol)
    assert probabilities == approx(case["probability"], rel=1e-8)
    assert entropies == approx(case["entropy_bits"], rel=1e-8)
    assert distribution == approx(case["last_distribution"], rel=1e-8)


@cases("lbdm", lambda case: len(case["notes"]) >= 3)
def test_lbdm_matches_midi_toolbox(case):
    onsets, lengths, pitches = zip(*case["notes"], strict=True)
    gaps = [0] + [b - a for a, b in pairwise(onsets)]
    rests = [0] + [max(gap - length, 0) for gap, length in zip(gaps[1:], lengths, strict=False)]
    model = LBDM(window_notes=len(pitches), warm_start=False)
    live = model.strengths(melody(pitches, gaps, rests))
    whole = sum(cue.scale * np.array(cue.strengths) for cue in model.cues)
    assert [live[0], *whole] == approx(case["miditoolbox"], abs=1e-9)
    assert live[-1] == approx(case["miditoolbox"][-1], abs=1e-9)


@pytest.mark.parametrize("case", oracle("idyom")["geometric_combination"])
def test_combination_matches_idyom(case):
    twice = np.tile(case["distributions"], 2)
    combined = Combiner([len(case["combined"])] * 2).combine(twice, case["bias"])
    assert combined == approx(case["combined"] * 2, abs=1e-6)


@pytest.mark.parametrize("case", oracle("idyom")["peak_picker"])
def test_picker_matches_idyom(case):
    picker = PeakPicker(k=case["k"], half_life_notes=math.inf, deviation="sample")
    peaks = [n - 1 for n, strength in enumerate(case["strengths"]) if picker.update(strength)]
    assert peaks == case["boundary_indices"]


@cases("grouper", lambda case: case["same_in_float_arithmetic"])
def test_grouper_matches_melisma(case):
    tops = [n for n, (_, level) in enumerate(case["beats"]) if level == 4]
    unit = tops[1] - tops[0] if tops else 1
    phases = {
        time: n - max((top for top in tops if top <= n), default=tops[0] - unit)
        for n, (time, _) in enumerate(case["beats"])
    }
    grouper, (last_onset, last_offset, _) = Grouper(), case["notes"][0]
    for n, (onset, offset, _) in enumerate(case["notes"]):
        grouper.add(n, onset - last_onset, max(onset - last_offset, 0), phases.get(onset, 0), unit)
        last_onset, last_offset = onset, offset
    grouper.end(phases.get(last_offset, 0), unit)
    assert grouper.settle(len(case["notes"])) == case["phrase_start_indices"]
