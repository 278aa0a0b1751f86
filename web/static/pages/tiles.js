// Small boards that follow a live match or replay a finished one. A board gives way to a newer
// match only between episodes, or to a live one.

import { call, follow } from "../api.js";
import { frameMilliseconds, reducedMotion, sleep } from "../timing.js";
import { loadDrawing, paint } from "../viewer/stage.js";

const REST_MILLISECONDS = 3000;
const WAITING_MILLISECONDS = 200;

const shelf = document.querySelector("[data-tiles]");
const isLive = (tile) => "playing" in tile.dataset;
const inUse = (tile) => tile.matches(":hover, :focus");
const among = (tiles, tile) => [...tiles].some((other) => other.dataset.match === tile.dataset.match);
let offered = [...shelf.children].map((tile) => tile.cloneNode(true));

/** The episodes to show, which a live match goes on adding to while `open`. */
async function feedOf(tile) {
  const address = `/api/v1/matches/${tile.dataset.match}`;
  const seatNames = JSON.parse(tile.dataset.seatNames);
  if (!isLive(tile)) {
    const { items } = await call(`${address}/episodes?limit=1`);
    const { seats, frames } = await call(`${address}/episodes/${items[0].episode}`);
    return { episodes: [{ names: seats.map((seat) => seat.name), seatNames, frames }], open: false };
  }
  const agents = JSON.parse(tile.dataset.agents);
  const feed = { episodes: [], open: true };
  tile.stop = follow(address, {
    frame(frame) {
      if (frame.index === 0) feed.episodes.push({ names: frame.seats.map((agent) => agents[agent]), seatNames, frames: [] });
      feed.episodes.at(-1).frames.push(frame);
    },
    end({ status }) {
      feed.open = false;
      tile.dataset.ended = status;
      Object.assign(tile.querySelector("[data-state]"), { className: "badge", textContent: status });
    },
  });
  return feed;
}

async function playEpisode(tile, draw, feed) {
  const episode = feed.episodes.at(-1);
  const { frames } = episode;
  const growing = () => feed.open && episode === feed.episodes.at(-1) && !frames.at(-1).over;
  // A late arrival joins a slow game where it is; without motion, only the end is shown.
  let index = reducedMotion || growing() ? frames.length - 1 : 0;
  while (tile.isConnected && (index < frames.length || growing())) {
    if (index < frames.length && !document.hidden) {
      paint(tile.querySelector(".stage"), draw, episode, index);
      await sleep(frameMilliseconds(frames, index++));
    } else {
      await sleep(WAITING_MILLISECONDS);
    }
  }
}

async function run(tile) {
  const [draw, feed] = await Promise.all([loadDrawing(JSON.parse(tile.dataset.drawing)), feedOf(tile)]);
  while (tile.isConnected) {
    await sleep(isLive(tile) ? WAITING_MILLISECONDS : 0);
    if (feed.episodes.length) await playEpisode(tile, draw, feed);
    if (feed.episodes.length || !feed.open) await sleep(REST_MILLISECONDS);
    const stale = !offered.some((other) => other.dataset.match === tile.dataset.match && isLive(other) === isLive(tile));
    const next = offered.find((other) => !among(shelf.children, other)) ?? offered.find((other) => among([tile], other));
    if (stale && next && tile.isConnected && !inUse(tile)) show(next, tile);
  }
  tile.stop?.();
}

function show(offer, replaced) {
  const tile = document.importNode(offer, true);
  if (replaced) replaced.replaceWith(tile);
  else shelf.append(tile);
  start(tile);
}

// A board that cannot be fetched still leads to its match.
const start = (tile) => run(tile).catch(console.warn);

document.addEventListener("refreshed", ({ detail: page }) => {
  offered = [...page.querySelector("[data-tiles]").children];
  for (const offer of offered.filter((tile) => !among(shelf.children, tile))) {
    const spare = [...shelf.children].findLast((tile) => !isLive(tile) && !among(offered, tile) && !inUse(tile));
    if (shelf.children.length < offered.length) show(offer);
    else if (isLive(offer) && spare) show(offer, spare);
  }
  // A match that was cancelled, or that waits for an agent, is neither live nor a replay.
  const displaced = offered.some((offer) => isLive(offer) && !among(shelf.children, offer));
  for (const tile of [...shelf.children].filter((each) => isLive(each) && !among(offered, each))) {
    if (!displaced && tile.dataset.ended !== "finished" && !inUse(tile)) tile.remove();
  }
});
[...shelf.children].forEach(start);
