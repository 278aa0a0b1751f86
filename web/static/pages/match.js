// A match's page: a replay, or the live stream until the match ends.

import { call, follow } from "../api.js";
import { fill, number } from "../dom.js";
import { refresh } from "../refresh.js";
import { reducedMotion } from "../timing.js";
import { Exchange } from "../viewer/exchange.js";
import { notesOn } from "../viewer/notes.js";
import { loadDrawing } from "../viewer/stage.js";
import { Viewer } from "../viewer/viewer.js";

const BETWEEN_EPISODES_MILLISECONDS = 2500;
const CATCHING_UP_MILLISECONDS = 150;
const ADDRESS_MILLISECONDS = 250;

const root = document.querySelector("[data-viewer]");
const given = root && JSON.parse(document.getElementById("episode").textContent);
const exchange = new Exchange();
let viewer = null;
let probabilities = [];
let addressTimer = null;

function addressOf(episode, move) {
  const address = new URL(location.href);
  address.searchParams.set("episode", episode);
  address.searchParams.set("move", move);
  return address.href;
}

function showNotes() {
  // It keeps its height from move to move, so that the list above it holds still.
  if (probabilities.length || viewer.frame.moves.some((move) => move.note)) Object.assign(viewer.aside, { className: "beside noted", tabIndex: 0 });
  fill(viewer.aside, notesOn(viewer.frame, viewer.episode, probabilities));
  exchange.show(viewer.episode, viewer.index);
}

/** Wherever someone stops, the address bar holds a link to that move. */
function onStep() {
  showNotes();
  clearTimeout(addressTimer);
  if (viewer.playing || !viewer.episode.replayed) return;
  for (const field of document.querySelectorAll("input[name=move]")) field.value = viewer.index;
  addressTimer = setTimeout(() => history.replaceState(null, "", viewer.episode.link(viewer.index)), ADDRESS_MILLISECONDS);
}

async function showReplay(replay, index) {
  const link = (move) => addressOf(replay.episode, move);
  const names = replay.seats.map((seat) => seat.name);
  viewer.load({ ...replay, names, ending: replay.headline, seatNames: given.seatNames, seat: given.seat, link, number: replay.episode, replayed: true }, index);
  if (!given.askable || !replay.finished) return;
  try {
    probabilities = (await call(`${given.api}/episodes/${replay.episode}/probabilities`)).items;
    viewer.redraw();
  } catch (error) {
    console.warn(error);
  }
}

function showScore({ episodes, text }) {
  const score = document.getElementById("score");
  if (!score.querySelector("progress")) return; // The result is in.
  score.querySelector("progress").value = episodes;
  if (!text) return; // Stored by an earlier release.
  score.querySelector("[data-episodes]").textContent = text.episodes;
  text.agents.forEach((agent, index) => {
    for (const cell of score.querySelectorAll(`[data-agent="${index}"] [data-score]`)) {
      cell.textContent = agent[cell.dataset.score] || "–";
    }
  });
}

function watch(draw) {
  /** The newest episode on the stream, which the viewer turns to once it has finished its own. */
  let newest = null;
  let timer = null;
  let ended = false;
  let progress = null;
  // The page that the server sends knows nothing of the episode on this board.
  const bar = document.getElementById("episode-bar");
  bar.dataset.held = "";

  // The stream's score is ahead of the page's, which counts whole shards.
  document.addEventListener("refreshed", () => progress && showScore(progress));

  function showNewest() {
    timer = null;
    if (!viewer) {
      mount(draw);
      viewer.addEventListener("step", advance);
      viewer.addEventListener("step", becomeReplay);
    }
    const { frames } = newest;
    bar.querySelector("[data-showing]").textContent = `Episode ${number(newest.number)}`;
    viewer.playing = true;
    viewer.load(newest, frames.at(-1).over ? 0 : frames.length - 1);
  }

  function advance() {
    if (timer !== null || viewer?.episode.number === newest.number) return;
    if (!viewer) timer = setTimeout(showNewest, CATCHING_UP_MILLISECONDS);
    else if (viewer.ended) timer = setTimeout(showNewest, BETWEEN_EPISODES_MILLISECONDS);
  }

  /** Once all is played and shown, the same board becomes a replay, with its notes. */
  async function becomeReplay() {
    if (!ended || viewer?.episode !== newest || viewer.index < viewer.last) return;
    ended = false;
    const replay = await call(`${given.api}/episodes/${newest.number}`).catch(() => null);
    if (!replay) return; // A quick match that was stopped keeps nothing of its open shard.
    await showReplay(replay, viewer.index);
    history.replaceState(null, "", viewer.episode.link(viewer.index));
    delete bar.dataset.held;
    refresh();
  }

  follow(given.api, {
    frame(frame) {
      if (frame.episode !== newest?.number) {
        const names = frame.seats.map((agent) => given.agents[agent]);
        const link = (move) => addressOf(frame.episode, move);
        newest = { number: frame.episode, names, seatNames: given.seatNames, frames: [], link };
      }
      if (viewer?.episode === newest) viewer.append(frame);
      else newest.frames.push(frame);
      advance();
    },
    progress(score) {
      progress = score;
      showScore(score);
    },
    refused(isRefused) {
      document.getElementById("refused").hidden = !isRefused;
    },
    end({ reason }) {
      ended = true;
      bar.querySelector("[data-while-live]").textContent = "The match is over.";
      refresh();
      if (!newest) return (root.hidden = true);
      if (!newest.frames.at(-1).over) newest.cut_short = `This episode was cut short, and has no result. ${reason ?? ""}`;
      viewer?.redraw();
    },
  });
}

function mount(draw) {
  viewer = new Viewer(root, draw);
  root.after(exchange.element);
  viewer.addEventListener("step", onStep);
}

if (root) {
  const draw = await loadDrawing(given.drawing);
  if (given.live) {
    watch(draw);
  } else {
    mount(draw);
    viewer.playing = given.move === null && !reducedMotion;
    showReplay(given.replay, given.move ?? 0);
  }
}
