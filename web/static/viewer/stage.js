// Loads a game's drawing and calls it. The contract is in docs/drawings.md.

import { fill, html } from "../dom.js";

const drawText = (frame) => html("pre", { class: "text-frame" }, frame.state.text ?? "");

function loadStylesheet(href) {
  return new Promise((resolve) => {
    document.head.append(html("link", { rel: "stylesheet", href, onload: resolve, onerror: resolve }));
  });
}

const loaded = new Map();

/** `script` and `stylesheet` are the addresses of a drawing's files, where it has them. */
export function loadDrawing({ script, stylesheet }) {
  if (!script) return Promise.resolve(drawText);
  if (!loaded.has(script)) {
    const parts = Promise.all([import(script), stylesheet && loadStylesheet(stylesheet)]);
    loaded.set(script, parts.then(([module]) => module.draw, (error) => {
      console.error(error);
      return drawText;
    }));
  }
  return loaded.get(script);
}

/** A talking game deals its players names, and they call each other by those. */
export const seatNamesOf = (episode) => episode.frames[0].state.names ?? episode.seatNames;

/** `turn` is null, or the `moves` of the person in a seat with the function that will `play` one. */
export function paint(stage, draw, episode, index, turn = null) {
  const frame = episode.frames[index];
  const context = {
    names: episode.names,
    seatNames: seatNamesOf(episode),
    seat: episode.seat ?? null,
    frames: episode.frames.slice(0, index + 1),
    moves: turn?.moves ?? null,
    play: (action) => turn?.play(Number(action)),
    offer: (element, action) => offer(element, action, turn),
  };
  try {
    fill(stage, draw(frame, context));
  } catch (error) {
    console.error(error);
    fill(stage, drawText(frame));
  }
}

function offer(element, action, turn) {
  if (!turn || !(action in turn.moves)) return element;
  element.classList.add("playable");
  element.setAttribute("role", "button");
  element.setAttribute("tabindex", "0");
  element.setAttribute("aria-label", `Play ${turn.moves[action]}`);
  element.dataset.action = action;
  element.addEventListener("click", () => turn.play(Number(action)));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    turn.play(Number(action));
  });
  return element;
}
