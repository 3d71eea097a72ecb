"""The engine for a stream of sound. Its clock is the count of samples."""

import numpy as np
from numpy.typing import ArrayLike

from ..config.options import Options
from ..errors import SettingError, needs_extra
from ..events import TIME_DIGITS
from ..music.roll import ROWS
from ..sound.breath import Onsets
from ..sound.slices import Slices
from ..sound.spectrum import Spectrum, tones
from .ledgers.sections import SectionLedger
from .outbox import Outbox
from .sound_performance import SoundPerformance

MODELS = ("auto", "novelty")


def check(model: str) -> None:
    if model not in MODELS:
        raise SettingError(f"{model} needs notes; for sound, choose {' or '.join(MODELS)}")
    if model == "novelty":
        with needs_extra("audio", "The novelty model on sound"):
            from ..sound import features
        features.prepare()


class SoundEngine:
    deadline = None

    def __init__(self, outbox: Outbox, options: Options, time: float) -> None:
        self.time = time
        self._outbox, self._options = outbox, options
        self._performance: SoundPerformance | None = None
        self._slices: Slices | None = None

    @property
    def sections(self) -> SectionLedger | None:
        return self._performance.sections if self._performance else None

    def feed(self, block: ArrayLike, rate: float) -> None:
        if not self._slices or self._slices.rate != round(rate):
            slices = Slices(rate)
            self.reset()
            self._slices, self._origin = slices, self.time
            self._spectrum, self._onsets = Spectrum(slices.rate), Onsets()
        for samples in self._slices.read(block):
            now = self.time = round(self._origin + self._slices.seconds, TIME_DIGITS)
            amplitudes = self._spectrum.update(samples)
            is_onset = self._onsets.update(amplitudes)
            if is_onset and not self._performance:
                began = now - 1 / ROWS
                self._performance = SoundPerformance(
                    self._outbox, self._options, self._slices.rate, began
                )
                self._outbox.put_state("playing", now)
            if performance := self._performance:
                performance.hear(samples, tones(amplitudes), is_onset, self._onsets.level, now)
                if now >= performance.last_onset + self._options.idle_after:
                    self.reset()

    def finish(self) -> None:
        """Silence follows."""
        while self._performance and self._slices:
            self.feed(np.zeros(self._slices.rate // ROWS, np.float32), self._slices.rate)

    def advance(self, time: float) -> None:
        """While there are samples, only they move this clock."""
        if not self._slices:
            self.time = max(self.time, time)

    def force(self) -> float | None:
        """End the phrase that is being played, and give the time of its boundary."""
        return self._performance.force(self.time) if self._performance else None

    def replug(self, time: float, *, gone: bool) -> None:
        """No more of this sound will come. That is no silence, so it ends no phrase."""
        self.time, self._slices = max(self.time, time), None
        self.reset()

    def reset(self) -> None:
        if performance := self._performance:
            self._performance = None
            performance.finish(self.time)
            self._outbox.put_state("idle", self.time)
