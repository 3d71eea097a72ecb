"""Data-oriented parsing, after Bod (2001): the most probable way to cut a song into phrases.

A phrase is either one remembered whole from the marked songs, or is made by a Markov grammar of
rhythms and intervals that knows how phrases start and end. When the song is over, the number of
phrases that songs usually have counts as well.
"""

import math
from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ...music.notes import MelodyNote
from .fitted import Grammar
from .idyom.counts import as_tree
from .idyom.long_term import counter
from .idyom.viewpoints import interval_symbol

ORDER, LONGEST_NOTES, PATHS = 3, 32, 3
PHRASE_BONUS = math.log(3)
"""The one most probable parse has too few phrases, since every cut splits its probability."""
LENGTHS, INTERVALS = 11, 25
EDGE = 2 * LENGTHS
"""In the rhythm: the start or the end of a phrase."""
ALPHABETS = {"rhythm": EDGE + 1, "intervals": INTERVALS + 1}


class Token(NamedTuple):
    """A note, once the next has shown its length."""

    rhythm: int
    """Its length, in steps of root 2 beats, and whether a rest follows."""
    interval: int
    """The one that leads to it."""

    def hashed(self, so_far: int) -> int:
        step = self.rhythm * INTERVALS + self.interval * bool(so_far) + 1
        return (so_far * 48_271 + step) % (2**31 - 1)


class _Tokens:
    def __init__(self) -> None:
        self._pitch: int | None = None
        self._interval = interval_symbol(0)

    def update(self, note: MelodyNote) -> Token | None:
        """The previous note's token."""
        previous, self._pitch = self._pitch, note.pitch
        if previous is None:
            return None
        length = round(2 * math.log2(note.gap_beats)) + 5
        rhythm = min(max(length, 0), LENGTHS - 1) + LENGTHS * (note.rest_beats > 0)
        token, self._interval = (
            Token(rhythm, self._interval),
            interval_symbol(note.pitch - previous),
        )
        return token


def learn(songs: Iterable[tuple[Sequence[MelodyNote], Collection[int]]]) -> Grammar:
    """Each song comes with the attacks that start its phrases. A last phrase has no known end."""
    rhythm, intervals = (counter(size, ORDER) for size in ALPHABETS.values())
    remembered, phrase_lengths, song_lengths = Counter[int](), Counter[int](), Counter[int]()
    for melody, starts in songs:
        tokens, length, hashed = _Tokens(), 0, 0
        song_lengths[1 + sum(note.attack in starts for note in melody)] += 1
        for note in melody:
            if (token := tokens.update(note)) is None:
                continue
            if not length:
                for ppm, edge in ((rhythm, EDGE), (intervals, INTERVALS)):
                    ppm.new_sequence()
                    ppm.follow(edge)
            rhythm.learn(token.rhythm)
            intervals.learn(token.interval)
            length, hashed = length + 1, token.hashed(hashed)
            if note.attack in starts:
                rhythm.learn(EDGE)
                remembered[hashed] += 1
                phrase_lengths[min(length, LONGEST_NOTES)] += 1
                length = hashed = 0
    tables: tuple[Mapping[int, Any], ...] = (
        rhythm.learnt(),
        intervals.learnt(),
        remembered,
        phrase_lengths,
        song_lengths,
    )
    return Grammar(*(dict(sorted(table.items())) for table in tables))


class _Odds:
    """A grammar's probabilities, worked out once for all streams."""

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar
        lengths = [grammar.phrase_lengths.get(n, 0) + 0.5 for n in range(1, LONGEST_NOTES + 1)]
        usual = sum(lengths) / sum((n - 1) * count for n, count in enumerate(lengths, 1))
        self.ending = [
            count / (sum(lengths[n:]) + 0.5) / usual for n, count in enumerate(lengths, 1)
        ]
        """For each length, by how much a phrase's odds of ending there differ from the usual."""
        phrases = sum(grammar.remembered.values()) + 1
        self.new_share = (len(grammar.remembered) + 1) / phrases
        self.remembered_share = (1 - self.new_share) / phrases
        self._known = {name: as_tree(getattr(grammar, name), n) for name, n in ALPHABETS.items()}
        self.following = lru_cache(8192)(self._following)

    def _following(self, table: str, context: tuple[int, ...]) -> list[float]:
        ppm = counter(ALPHABETS[table], ORDER, self._known[table])
        for symbol in context:
            ppm.follow(symbol)
        return list(ppm.predict().tolist())


_odds = lru_cache(8)(_Odds)


class _Path(NamedTuple):
    score: float
    phrases: int
    starts: tuple[int, ...]
    """Those not yet settled."""


@dataclass(slots=True)
class _Open:
    """A phrase that may be under way, and the best ways of getting to its start."""

    paths: list[_Path]
    score: float = 0.0
    notes: int = 0
    hashed: int = 0
    rhythm: tuple[int, ...] = (EDGE,)
    intervals: tuple[int, ...] = (INTERVALS,)


class Parser:
    def __init__(self, grammar: Grammar) -> None:
        self._odds = _odds(grammar)
        self._tokens = _Tokens()
        self._open = deque([_Open([_Path(0.0, 1, ())])], maxlen=LONGEST_NOTES)
        self._settled = 0
        self._ended = False

    def update(self, note: MelodyNote) -> None:
        if (token := self._tokens.update(note)) is None:
            return
        best: dict[int, tuple[float, _Path]] = {}
        for phrase in self._open:
            score = self._extend(phrase, token)
            for path in phrase.paths:
                if path.phrases not in best or path.score + score > best[path.phrases][0]:
                    best[path.phrases] = path.score + score, path
        paths = [
            _Path(score, path.phrases + 1, (*self._unsettled(path), note.attack))
            for score, path in sorted(best.values(), reverse=True)[:PATHS]
        ]
        self._open.append(_Open(paths))

    def end(self) -> None:
        self._ended = True

    def settle(self, before_attack: int) -> list[int]:
        _, path = max((self._total(one, path), path) for one in self._open for path in one.paths)
        starts = [start for start in self._unsettled(path) if start < before_attack]
        self._settled = before_attack
        return starts

    def _unsettled(self, path: _Path) -> list[int]:
        return [start for start in path.starts if start >= self._settled]

    def _extend(self, phrase: _Open, token: Token) -> float:
        """Add a note, and give the phrase's score if it ends here. Its own is that of going on."""
        odds = self._odds
        rhythms = odds.following("rhythm", phrase.rhythm)
        chance = odds.following("intervals", phrase.intervals)[token.interval]
        phrase.score += math.log(chance * rhythms[token.rhythm] / (1 - rhythms[EDGE]))
        phrase.rhythm = (*phrase.rhythm, token.rhythm)[-ORDER:]
        phrase.intervals = (*phrase.intervals, token.interval)[-ORDER:]
        phrase.hashed = token.hashed(phrase.hashed)
        end = odds.following("rhythm", phrase.rhythm)[EDGE]
        ending = end / (1 - end) * odds.ending[phrase.notes]
        phrase.notes += 1
        phrase.score -= math.log1p(ending)
        score = phrase.score + math.log(ending * odds.new_share)
        if recalled := odds.remembered_share * odds.grammar.remembered.get(phrase.hashed, 0):
            # A remembered phrase can be reached by any interval.
            score = math.log(math.exp(score) + recalled / INTERVALS)
        return score + PHRASE_BONUS

    def _total(self, phrase: _Open, path: _Path) -> float:
        total = path.score + phrase.score
        if self._ended:
            grammar = self._odds.grammar
            total += math.log(self._odds.ending[min(phrase.notes, LONGEST_NOTES - 1)])
            total += math.log(grammar.song_lengths.get(path.phrases, 0) + 1)
        return total
