import math
from itertools import accumulate
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from streamseg import SettingError
from streamseg.config.models import parameters_for
from streamseg.engine import batch
from streamseg.engine.deciders import DECIDERS
from streamseg.phrases.classic import dop
from streamseg.phrases.classic.catalogue import MODELS
from streamseg.phrases.classic.grouper import Grouper
from streamseg.phrases.classic.idyom import long_term
from streamseg.phrases.classic.idyom.counts import as_table, as_tree
from streamseg.phrases.classic.idyom.ppm import PPM, SPARE_ROOM
from streamseg.phrases.classic.idyom.viewpoints import VIEWS, Past, Viewpoint, targets
from streamseg.phrases.classic.lagged import Lagged
from streamseg.phrases.classic.lbdm import LBDM
from streamseg.phrases.classic.peaks import PeakPicker

from ...playing import TWINKLE, breathing, hear, melody, of, settled, song, triggered


def strengths(name, notes, **parameters):
    return MODELS[name].build(parameters_for([name], parameters), None).strengths(notes)


@pytest.mark.parametrize(
    ("name", "notes", "expected"),
    [
        ("gpr2a", melody([60] * 3, [0, 3, 1], [0, 2, 0]), [0, 0.5, 0]),
        ("gpr2b", melody([60] * 5, [0, 1, 4, 2, 1]), [0, 0, 1 - 3 / 8, 0, 0]),
        ("gpr2b-revised", melody([60] * 5, [0, 1, 2, 4, 4]), [0, 0, 0, 1 - 3 / 8, 0]),
        ("gpr3a", melody([60, 62, 69, 68, 67]), [0, 0, 1 - 3 / 14, 0, 0]),
        ("gpr3d", melody([60] * 6, [0, 2, 2, 0.5, 0.5, 0.5]), [0, 0, 0.75, 0, 0, 0]),
        ("gpr3d", melody([60] * 5, [0, 2, 2.1, 0.5, 0.52]), [0, 0, 0.75, 0, 0]),
    ],
)
def test_grouping_rules_give_frankland_and_cohens_quantities(name, notes, expected):
    assert strengths(name, notes) == approx(expected)


def random_melody(count, seed=0):
    rng = Random(seed)
    gaps = [0] + [rng.choice((0.5, 1, 1, 2)) for _ in range(count - 1)]
    return melody([rng.randint(58, 70) for _ in gaps], gaps, [(gap == 2) * 0.5 for gap in gaps])


def test_gprs_is_the_sum_of_four_rules():
    notes = random_melody(60)
    parts = [strengths(name, notes) for name in ("gpr2a", "gpr2b-revised", "gpr3a", "gpr3d")]
    assert all(any(part) for part in parts)
    assert strengths("gprs", notes) == approx([sum(values) for values in zip(*parts, strict=True)])


def test_hybrid_preset_is_the_papers_regression():
    notes = random_melody(60)
    parts = zip(*(strengths(n, notes) for n in ("grouper", "idyom", "lbdm", "gpr2a")), strict=True)
    odds = [-6.26 + 2.56 * g + 0.16 * i + 5.69 * b + 1.89 * r for g, i, b, r in parts]
    assert strengths("hybrid", notes, preset="phrase") == approx(
        [1 / (1 + math.exp(-x)) for x in odds]
    )


@pytest.mark.parametrize("name", ["tp", "pmi", "idyom"])
def test_an_unlikely_leap_is_the_strongest_place(name):
    values = strengths(name, melody([60, 62, 64, 65, 64, 62, 60, 62, 80, 78, 77, 75, 77]))
    assert values.index(max(values)) == 8


def test_short_term_memory_learns_a_repeat():
    pitches = [60, 66, 61, 70, 59, 68] * 4
    values = strengths("idyom", melody(pitches), memory="short", viewpoints="pitch")
    assert values[0] == approx(math.log2(36))
    assert max(values[-6:]) < min(values[1:6]) / 2


def test_interval_viewpoint_knows_a_transposed_repeat_and_pitch_does_not():
    figure = [0, 6, 1, 10, -1, 8]
    notes = melody([base + step for base in (52, 55, 59, 64) for step in figure])
    by = {
        v: sum(strengths("idyom", notes, memory="short", viewpoints=v)[-4:])
        for v in ("pitch", "interval")
    }
    assert by["interval"] < by["pitch"] / 2


def test_entropy_adds_the_uncertainty_before_each_note():
    options = {"memory": "short", "viewpoints": "pitch"}
    plain, both = (strengths("idyom", melody([60]), entropy=e, **options) for e in (False, True))
    assert both[0] - plain[0] == approx(math.log2(36))


def test_derived_viewpoint_shares_equally_among_the_pitches_that_give_it():
    contour, past = Viewpoint("contour"), Past([])
    assert contour.project(np.array([0.2, 0.3, 0.5]), "pitch", past) is None
    past.update(*(lambda note: (note, targets(note)))(melody([58])[0]))
    assert contour.project(np.array([0.2, 0.3, 0.5]), "pitch", past) == approx(
        [0.02] * 10 + [0.3] + [0.02] * 25
    )


@pytest.mark.parametrize("viewpoints", [*long_term.USUAL_ORDERS, " ".join(VIEWS)])
@pytest.mark.parametrize("memory", ["long", "short", "both"])
def test_every_viewpoint_finds_a_known_tune_less_surprising_than_noise(viewpoints, memory):
    (tune,) = batch.tunes(song(TWINKLE).messages())
    tuneful, noisy = (
        sum(strengths("idyom", notes, viewpoints=viewpoints, memory=memory))
        for notes in (tune.notes, random_melody(len(tune.notes)))
    )
    assert 0 < tuneful < noisy


@given(
    st.lists(st.lists(st.integers(0, 3), max_size=30), max_size=4), st.integers(0, 3), st.booleans()
)
def test_stored_counts_serve_update_exclusion_at_any_lower_order(songs, order, shortest):
    counter = long_term.counter(4, 3)
    direct = PPM(4, order_bound=order, shortest_deterministic=shortest)
    for symbols in songs:
        for ppm in (counter, direct):
            for symbol in symbols:
                ppm.learn(symbol)
            ppm.new_sequence()
    known = as_tree(counter.learnt(), 4, order)
    derived = PPM(4, order_bound=order, shortest_deterministic=shortest, known=known)
    for symbol in [0, 1, 1, 2, 0, 1, 3, 0, 1, 1]:
        assert derived.predict() == approx(direct.predict())
        derived.learn(symbol)
        direct.learn(symbol)


@given(st.lists(st.integers(0, 5), max_size=200))
def test_ppm_that_forgets_stays_small_and_sums_to_one(symbols):
    ppm = PPM(6, order_bound=3, memory_symbols=3)
    for symbol in symbols:
        ppm.learn(symbol)
        assert ppm.nodes <= SPARE_ROOM * 3 * 4
        assert sum(ppm.predict()) == approx(1)


def test_ppm_that_has_just_forgotten_knows_the_last_symbols():
    rng, ppm, heard = Random(0), PPM(6, order_bound=3, memory_symbols=10), []
    nodes = 0
    while ppm.nodes >= nodes:
        nodes = ppm.nodes
        heard.append(rng.randrange(6))
        ppm.learn(heard[-1])
    fresh = PPM(6, order_bound=3)
    for symbol in heard[-11:]:
        fresh.learn(symbol)
    assert ppm.predict() == approx(fresh.predict())


def test_the_shipped_counts_are_the_same_as_a_tree():
    table = long_term.table(None, "pitch")
    assert as_table(as_tree(table, 36), 36) == table


def test_one_long_pause_does_not_flatten_the_evening():
    gaps = [0, 1, 1, 400] + [1, 1, 1, 3] * 20
    assert max(LBDM().strengths(melody([60] * len(gaps), gaps))[-8:]) == approx(0.5)


def test_picker_forgets_a_loud_start():
    profile = [100, 0] * 50 + [0, 0, 0, 1] * 250
    late_peaks = {}
    for half_life in (64, math.inf):
        picker = PeakPicker(k=1, half_life_notes=half_life)
        late_peaks[half_life] = sum([picker.update(value) for value in profile][-40:])
    assert late_peaks == {64: 10, math.inf: 0}


@given(st.lists(st.sampled_from([6, 12, 12, 24]), min_size=20, max_size=40), st.integers(0, 19))
def test_grouper_hears_the_opening_again_once_the_metre_is_known(gaps_ticks, known_from):
    late, early = Grouper(), Grouper()
    for index, (gap, position) in enumerate(zip(gaps_ticks, accumulate(gaps_ticks), strict=True)):
        early.add(index, gap / 24, 0, position, 72)
        late.add(index, gap / 24, 0, position, 72 if index >= known_from else 96)
    assert late.settle(len(gaps_ticks)) == early.settle(len(gaps_ticks))


@given(st.lists(st.sampled_from([6, 12, 12, 24]), min_size=70, max_size=70), st.integers(0, 68))
def test_a_passing_doubt_about_the_metre_leaves_no_trace_in_grouper(gaps_ticks, doubted):
    def starts(doubted_unit):
        grouper, found = Grouper(), []
        for index, position in enumerate(accumulate(gaps_ticks)):
            unit = doubted_unit if index == doubted else 72
            grouper.add(index, gaps_ticks[index] / 24, 0, position, unit)
            if index != doubted:
                found += grouper.settle(index - 24)
        return found + grouper.settle(len(gaps_ticks))

    assert starts(96) == starts(72)


def test_warm_start_passes_over_a_small_early_bump():
    cold, warm = PeakPicker(k=1), PeakPicker(k=1, warm_start=(0.2, 0.2))
    assert [[picker.update(x) for x in (0, 0, 0.05, 0)][-1] for picker in (cold, warm)] == [
        True,
        False,
    ]


def test_parser_as_shipped_finds_most_plain_breaths():
    piece = breathing()
    assert len(set(settled(hear(piece, model="dop"), piece)) ^ set(piece.phrases)) <= 2


def test_parser_finds_remembered_phrases_that_nothing_else_marks():
    phrases = [[60, 62, 64, 60, 67], [65, 64, 62, 64, 65, 69, 67], [72, 71, 69]]

    def made_of(order):
        starts = [sum(len(phrases[n]) for n in order[:place]) for place in range(1, len(order))]
        return melody([pitch for n in order for pitch in phrases[n]]), starts

    rng = Random(0)
    grammar = dop.learn(made_of(rng.choices(range(3), k=6)) for _ in range(20))
    notes, starts = made_of([2, 0, 1, 1, 0, 2, 0, 1])
    assert [n for n, x in enumerate(Lagged(dop.Parser(grammar)).strengths(notes)) if x] == starts


@pytest.mark.parametrize("model", ["gpr2a", "hybrid", "timer"])
def test_plain_breaths_are_found(model):
    piece = breathing()
    assert settled(hear(piece, model=model), piece) == piece.phrases


@pytest.mark.parametrize("model", ["lbdm", "gpr2b", "gpr2b-revised"])
def test_a_local_rule_finds_every_breath_and_little_else(model):
    piece = breathing()
    found = settled(hear(piece, model=model), piece)
    assert set(piece.phrases) <= set(found)
    assert len(found) <= len(piece.phrases) + 2


@pytest.mark.parametrize("model", [name for name in DECIDERS if name not in ("auto", "never")])
def test_a_named_model_confirms_its_own_boundaries(model):
    events = hear(breathing(), model=model)
    fired = [(e["id"], e["time"], model) for e in of(events, "boundary")]
    assert fired == [(e["id"], e["time"], e["source"]) for e in of(events, "revision")]
    assert {e["verdict"] for e in of(events, "revision")} == {"confirmed"}
    assert len(of(events, "phrase")) == len(fired)


def test_hindsight_shows_in_decided_at():
    piece = song(TWINKLE, beat=0.4, breath=1.2)
    lags = {}
    for model in ("gpr2a", "lbdm", "grouper"):
        first = of(hear(piece, model=model), "boundary")[0]
        lags[model] = round(first["decided_at"] - first["time"], 3)
    assert (lags["gpr2a"], lags["lbdm"]) == (0.445, 0.845)
    assert 5 < lags["grouper"] < 30


def test_always_and_never():
    piece = breathing()
    assert triggered(hear(piece, model="always"), piece) == [note[0] for note in piece.notes[1:]]
    heard = hear(piece, model="never")
    assert of(heard, "boundary") == []
    assert [phrase["note_count"] for phrase in of(heard, "phrase")] == [len(piece.notes)]


@pytest.mark.parametrize(("since", "expected"), [("release", 1.25), ("onset", 0.75)])
def test_timer_fires_on_time(since, expected):
    messages = [(0, b"\x90\x3c\x40"), (0.5, b"\x80\x3c\x00")]
    events = hear(messages, model="timer", parameters={"seconds": 0.75, "since": since})
    assert [event["decided_at"] for event in of(events, "boundary")] == [expected]


def test_higher_k_fires_less():
    low, high = (
        of(hear(breathing(), model="idyom", parameters={"k": k}), "boundary") for k in (0, 3)
    )
    assert len(low) > len(high)


@pytest.mark.parametrize(
    ("model", "parameters", "words"),
    [
        ("lbdn", {}, "no model is called 'lbdn'"),
        ("lbdm", {"window": 4}, "did you mean 'window_notes'"),
        ("auto", {"k": 1}, "auto has no parameter 'k'"),
        ("lbdm", {"k": "lots"}, "k: expected a number"),
        ("idyom", {"memory": "all"}, "one of both, long, short"),
        ("idyom", {"viewpoints": "colour"}, "no viewpoint"),
        ("idyom", {"viewpoints": "contour+rest"}, "streamseg train"),
    ],
)
def test_a_bad_parameter_is_refused_before_the_first_note(model, parameters, words):
    with pytest.raises(SettingError, match=words):
        hear([], model=model, parameters=parameters)
