// How fast episodes are played back.

const TURN_MILLISECONDS = 700;
const FASTEST_MILLISECONDS = 90;
const EPISODE_MILLISECONDS = 40_000;
const READING_MILLISECONDS = { perLetter: 25, longest: 6000 };

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)").matches;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Long episodes run faster, and talk stays up long enough to be read. */
export function frameMilliseconds(frames, index) {
  const letters = frames[index].moves.reduce((sum, move) => sum + (move.speech?.length ?? 0), 0);
  const turn = Math.min(TURN_MILLISECONDS, EPISODE_MILLISECONDS / frames.length);
  const reading = Math.min(letters * READING_MILLISECONDS.perLetter, READING_MILLISECONDS.longest);
  return Math.max(turn, FASTEST_MILLISECONDS) + reading;
}
