"""The paper's model and method, against their definitions worked out the long way."""

import numpy as np
import pytest
import soxr
from pytest import approx
from scipy import signal

from streamseg import Segmenter, SettingError
from streamseg.phrases.classic.parameters import Parameters
from streamseg.sections import subsets, whole
from streamseg.sections.novelty import NoveltyCurve
from streamseg.sections.subsets import FAMILIES, PRESETS
from streamseg.sound import features
from streamseg.sound.slices import Slices
from streamseg.study.scoring import density
from streamseg.study.scoring.density import Marked

from ..playing import sounded, suite

RATE = features.RATE


def frames_of(samples, name):
    extractor = features.SoundFeatures(RATE)
    seconds = filter(None, map(extractor.update, Slices(RATE).read(samples)))
    return np.concatenate([second[name] for second in seconds])


@pytest.mark.parametrize("step", [1, 4])
def test_novelty_is_the_checkerboard_over_the_whole_matrix(step):
    frames = np.random.default_rng(0).random((60 * step, 5), np.float32)
    frames[30 * step :, :2] += 1
    unit, width = frames / np.linalg.norm(frames, axis=1, keepdims=True), 12 * step
    similar = (np.exp(unit @ unit.T - 1) - 1 / np.e) / (1 - 1 / np.e)
    u = np.arange(width) - (width - 1) / 2
    kernel = np.sign(u[:, None] * u) * np.exp(
        -4 * (u[:, None] ** 2 + u**2) / ((width + 1) / 2) ** 2
    )
    kernel *= abs(u[:, None] - u) <= width / 2
    starts = range(0, len(frames) - width + 1, step)
    expected = [(kernel * (similar[s : s + width, s : s + width] - 1)).sum() for s in starts]
    novelty = NoveltyCurve(12, step)
    found = np.concatenate([novelty.update(part) for part in np.split(frames, 6)])
    assert found[11:] * width**2 == approx(expected, abs=1e-3 * max(expected))


def test_flux_follows_that_of_the_real_filter_bank():
    samples = soxr.resample(sounded(suite("B", 3)), 16_000, RATE)
    samples += np.random.default_rng(0).normal(0, 0.003, len(samples)).astype("f")
    ours = frames_of(samples, "flux")
    for band, sections in enumerate(features.flux_filters()):
        filtered = np.append(np.zeros(800), signal.sosfilt(sections, samples))
        frames = np.lib.stride_tricks.sliding_window_view(filtered, 800)[::400]
        flux = np.linalg.norm(np.diff(abs(np.fft.rfft(frames * np.hamming(800))), axis=0), axis=1)
        if 3 <= band <= 6:  # where the music is, and a band is wider than a few bins
            assert np.corrcoef(ours[:, band], flux[: len(ours)])[0, 1] > 0.9


def test_fluctuation_peaks_at_the_rate_of_a_tremolo():
    time = np.arange(4 * RATE) / RATE
    tremolo = np.sin(2 * np.pi * 1000 * time) * (1.2 + np.sin(2 * np.pi * 6 * time))
    pattern = frames_of(tremolo, "fluctuation")[-1].reshape(-1, len(features.MODULATIONS))
    assert features.MODULATIONS[pattern[8].argmax()] == approx(6, abs=0.25)


def test_a_chord_gives_its_chroma_and_key():
    time = np.arange(5 * RATE) / RATE
    chord = sum(np.sin(2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * time) for pitch in (62, 66, 69))
    for window in "13":
        assert sorted(frames_of(chord, f"chroma{window}")[-1].argsort()[-3:]) == [2, 6, 9]
        assert frames_of(chord, f"key{window}")[-1].argmax() == 2
    assert not frames_of(0 * chord, "key1").any()


def test_nearly_all_36_curves_peak_where_the_music_changes():
    found = whole.of_sound([(sounded(suite("AB")), 16_000)], 12)
    assert found.curves.shape[1] == 36
    assert (abs(found.times[found.curves.argmax(0)] - 17) < 2).sum() >= 32


def test_the_papers_subsets_are_curves_and_a_misspelt_one_is_named():
    assert [len(FAMILIES["sound"].columns(one)) for one in PRESETS.values()] == [5, 7, 8, 7]
    assert subsets.chosen("sound", ["key3*flux"], {}) == subsets.chosen("sound", ["flux*key3"], {})
    with pytest.raises(SettingError, match="did you mean 'flux'"):
        Segmenter(model="novelty", parameters={"subset": "flx*key3"})


@pytest.mark.parametrize("percentile", [0, 30, 50, 100])
def test_a_subset_is_combined_by_its_percentile(percentile):
    curves = np.random.default_rng(0).random((9, 6))
    expected = np.percentile(curves[:, [0, 2, 3, 5]], percentile, axis=1)
    assert subsets.combined(curves, [0, 2, 3, 5], percentile) == approx(expected)


def test_density_weighs_each_mark_by_its_strength():
    found = whole.density(np.array([10, 11.5, 30.0]), [(10, 2), (30, 1), (30, 4)])
    assert found == approx([2, 2 * np.exp(-0.5), 5])


def smooth(rng, columns=21, points=400):
    noise = rng.normal(size=(points, columns))
    return signal.fftconvolve(noise, signal.windows.gaussian(81, 12)[:, None], "same", axes=0)


def test_smooth_curves_that_are_unrelated_are_seldom_significant():
    rng = np.random.default_rng(0)
    ps = [density.p_value(*smooth(rng, 2).T[:, None]) for _ in range(200)]
    assert 0.01 <= np.mean(np.array(ps) < 0.05) <= 0.11


def test_the_search_finds_the_curves_that_matter_and_only_flatters_on_its_own_music():
    rng = np.random.default_rng(1)
    curves = [smooth(rng) for _ in range(5)]
    planted = [Marked(one, np.median(one[:, [2, 7, 11]], axis=1)) for one in curves]
    assert density.search(planted, 50) == [2, 7, 11]
    unrelated = [Marked(one, smooth(rng, 1)[:, 0]) for one in curves]
    scores = density.report("notes", unrelated, Parameters(), [0])["subsets"]
    assert scores["searched, on the same music"]["r"] > 0.25 + scores["searched, held out"]["r"]
