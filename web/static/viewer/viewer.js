// Shows one episode: the board, its players, the moves and the talk. It serves replays, live
// matches and a person's own games alike.

import { fill, html, seatClass, signed } from "../dom.js";
import { frameMilliseconds } from "../timing.js";
import { Controls } from "./controls.js";
import { isCrowded, partiesOf } from "./crowds.js";
import { moveRow, talk } from "./moves.js";
import { loadDrawing, paint, seatNamesOf } from "./stage.js";

const MANY_SEATS = 4;

/** Sends a `step` event whenever it shows a frame. */
export class Viewer extends EventTarget {
  episode = null;
  index = 0;
  playing = false;
  #turn = null;
  #timer = null;
  #parties = null;

  static async mount(root, drawing) {
    return new Viewer(root, await loadDrawing(drawing));
  }

  constructor(root, draw) {
    super();
    this.root = root;
    this.draw = draw;
    this.controls = new Controls(this);
    this.stage = html("div", { class: "stage" });
    this.talk = html("div", { class: "talk" });
    this.players = html("ul", { class: "players" });
    this.status = html("p", { class: "status", role: "status" });
    this.list = html("ol", { class: "moves", "aria-label": "Moves", tabindex: 0, onclick: (event) => this.#onRow(event) });
    /** For what the page adds beside a move. */
    this.aside = html("div", { class: "beside" });
    fill(root,
      html("div", { class: "table" }, this.stage, this.talk),
      html("div", { class: "panel" }, this.players, this.status, this.list, this.aside, this.controls.element));
  }

  /** `episode` has `names`, `seatNames` and `frames`; and may have `seat`, `ending`, `cut_short` and `link(index)`. */
  load(episode, index = 0) {
    this.#stopTimer();
    this.episode = episode;
    episode.seatNames = seatNamesOf(episode);
    this.#parties = isCrowded(episode) ? partiesOf(episode) : null;
    this.players.classList.toggle("many", (this.#parties ?? episode.names).length > MANY_SEATS);
    fill(this.list, episode.frames.map((frame) => moveRow(frame, episode)));
    this.#show(index);
    this.#schedule();
  }

  /** Someone who has paused stays where they are. */
  append(frame) {
    this.episode.frames.push(frame);
    this.list.append(moveRow(frame, this.episode));
    this.controls.update(this.index, this.last, this.playing);
    this.#schedule();
  }

  get last() {
    return this.episode.frames.length - 1;
  }

  get frame() {
    return this.episode.frames[this.index];
  }

  /** Nothing will follow the frame on show. */
  get ended() {
    return this.frame.over || (this.index === this.last && Boolean(this.episode.cut_short));
  }

  /** Going to the newest frame of an open episode follows it from there. */
  seek(index) {
    if (!this.episode) return;
    this.#stopTimer();
    this.playing = index >= this.last && !this.episode.frames.at(-1).over && !this.episode.cut_short;
    this.#show(index);
  }

  togglePlaying() {
    if (!this.episode) return;
    this.#stopTimer();
    this.playing = !this.playing;
    this.#show(this.playing && this.ended ? 0 : this.index);
    this.#schedule();
  }

  /** Lets a person move on the newest frame; null takes the offer back. */
  offer(turn) {
    this.#turn = turn;
    this.redraw();
  }

  redraw() {
    this.#show(this.index);
  }

  #schedule() {
    if (!this.playing || this.#timer !== null || this.index >= this.last) return;
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.#show(this.index + 1);
      this.#schedule();
    }, frameMilliseconds(this.episode.frames, this.index) / this.controls.speed);
  }

  #stopTimer() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }

  #show(index) {
    this.index = Math.min(Math.max(index, 0), this.last);
    if (this.ended) this.playing = false;
    paint(this.stage, this.draw, this.episode, this.index, this.index === this.last ? this.#turn : null);
    fill(this.talk, talk(this.frame, this.episode));
    const { names } = this.episode;
    fill(this.players, this.#parties?.map((party) => this.#party(party)) ?? names.map((name, seat) => this.#player(name, seat)));
    this.status.textContent = this.ended ? (this.episode.ending ?? this.episode.cut_short ?? "") : "";
    this.status.dataset.move = this.index ? `Move ${this.index}` : "Start";
    this.list.style.setProperty("--digits", String(this.last).length);
    this.controls.update(this.index, this.last, this.playing);
    this.root.dataset.index = this.index;
    this.root.dataset.over = this.frame.over;
    this.dispatchEvent(new Event("step"));
    this.#markRow();
  }

  #player(name, seat) {
    const { to_move: movers, returns, over } = this.frame;
    const moving = !this.ended && movers.includes(seat) && movers.length < this.episode.names.length;
    const scored = returns && (over || returns.some(Boolean));
    return html("li", { class: [seatClass(seat), moving && "moving"], title: name },
      html("span", { class: "swatch" }),
      html("strong", {}, name),
      html("small", {}, this.episode.seatNames[seat]),
      html("span", { class: "turn" }, moving && "to move"),
      html("span", { class: "number" }, scored && signed(returns[seat])));
  }

  /** With its mean return, and how many of it are left while others play on. */
  #party({ name, sort, seats }) {
    const { to_move: movers, returns, over } = this.frame;
    const playing = movers.filter((seat) => seats.has(seat)).length;
    const mean = returns && [...seats].reduce((sum, seat) => sum + returns[seat], 0) / seats.size;
    return html("li", { title: name },
      html("strong", {}, name),
      html("small", {}, `${seats.size} × ${sort}`),
      html("span", { class: "turn" }, movers.length > 1 && playing < seats.size && `${playing} in play`),
      html("span", { class: "number" }, returns && (over || mean !== 0) && signed(mean)));
  }

  /** Scrolls the list alone: `scrollIntoView` would move the page too. */
  #markRow() {
    this.list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = this.list.children[this.index];
    row.setAttribute("aria-current", "step");
    const bottom = row.offsetTop + row.offsetHeight - this.list.clientHeight;
    this.list.scrollTop = Math.min(Math.max(this.list.scrollTop, bottom), row.offsetTop);
  }

  #onRow(event) {
    const link = event.target.closest("[data-index]");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.seek(Number(link.dataset.index));
  }
}
