// The bar, the beat and the tempo, and the countdown to the expected phrase.

import { $, setText } from "./dom.js";

// The pulse is over when no beat has come for this many.
const COASTING_BEATS = 2.5;

/** The newest beat, while there is a pulse. @param {import("./score.js").Score} score */
function present({ items, now, playing }) {
  const beat = items.beats.at(-1);
  return playing && beat && now < beat.time + (COASTING_BEATS * 60) / beat.tempo ? beat : null;
}

/** @param {import("./score.js").Score} score @param {boolean} isConnected */
export function showBeat(score, isConnected) {
  const beat = isConnected ? present(score) : null;
  setText("bar", beat ? `${beat.bar}.${beat.beat}` : "–");
  setText("tempo", beat ? String(Math.round(beat.tempo)) : "–");
  setText("countdown", String(beat?.phrase_in ?? "–"));
  const isLastBar = Boolean(beat?.phrase_in && beat.phrase_in <= beat.beats_per_bar);
  $("countdown").classList.toggle("soon", isLastBar);
  const dots = $("dots");
  while (dots.children.length > (beat?.beats_per_bar ?? 0)) dots.lastElementChild?.remove();
  while (dots.children.length < (beat?.beats_per_bar ?? 0))
    dots.append(document.createElement("i"));
  for (const [place, dot] of [...dots.children].entries()) {
    dot.classList.toggle("lit", place + 1 === beat?.beat);
  }
}
