// A person's own game.

import { call } from "../api.js";
import { fill, html } from "../dom.js";
import { refresh } from "../refresh.js";
import { sleep } from "../timing.js";
import { Viewer } from "../viewer/viewer.js";

const POLL_MILLISECONDS = { first: 100, longest: 1500 };
const THINKING_POLL_MILLISECONDS = 3000;
const POLL_BACKOFF = 1.3;

const given = JSON.parse(document.getElementById("episode").textContent);
const viewer = await Viewer.mount(document.querySelector("[data-viewer]"), given.drawing);
const isOpen = (view) => ["queued", "running", "waiting"].includes(view.status) && view.ending === null;
let byKeyboard = false;

/** Enter plays the move, which is one line. */
function moveForm(turn, play) {
  const form = html("form", { class: "written" },
    html("textarea", { rows: 2, required: true, maxlength: turn.move_limit, placeholder: "Write your move", "aria-label": "Your move" }),
    html("button", { class: "primary" }, "Send"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    play({ text: form.elements[0].value });
  });
  form.elements[0].addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  return form;
}

function turnPanel(turn, play, refusal) {
  const words = turn.speech_limit > 0 &&
    html("textarea", { rows: 2, maxlength: turn.speech_limit, placeholder: "Say something with your move", "aria-label": "Say" });
  const choose = (action) => play({ action, say: words ? words.value : "" });
  fill(viewer.aside,
    html("h3", { role: "status" }, "Your move"),
    refusal && html("p", { class: "notice bad", role: "alert" }, refusal),
    html("details", { open: !given.drawing.script }, html("summary", {}, "What you know"), html("pre", { class: "wrapped" }, turn.situation)),
    words,
    turn.move_limit > 0 ? moveForm(turn, play) : html("div", { class: "offers" }, Object.entries(turn.moves).map(([action, name]) =>
      html("button", { type: "button", onclick: () => choose(Number(action)) }, name))));
  viewer.offer({ moves: turn.moves, play: choose });
  // The last move's button has gone, and with it a keyboard's place on the page.
  if (byKeyboard) viewer.root.querySelector(".playable, .beside textarea, .offers button").focus({ preventScroll: true });
}

/** Resolves with the view once the move has been accepted, or the turn has gone, as by a cancel. */
function takeTurn(turn) {
  let watch = null;
  return new Promise((resolve) => {
    watch = setInterval(async () => {
      const view = document.hidden ? null : await call(`${given.api}/seat`).catch(() => null);
      if (view && view.your_turn?.turn !== turn.turn) resolve(view);
    }, THINKING_POLL_MILLISECONDS);

    async function play(move) {
      byKeyboard = document.activeElement.matches(":focus-visible");
      viewer.offer(null);
      fill(viewer.aside, waiting());
      try {
        resolve(await call(`${given.api}/moves`, { turn: turn.turn, ...move }));
      } catch (error) {
        const view = await call(`${given.api}/seat`).catch(() => null);
        if (view && view.your_turn?.turn !== turn.turn) return resolve(view);
        turnPanel(turn, play, error.message);
        const words = viewer.aside.querySelector("textarea");
        if (words) words.value = move.text ?? move.say;
      }
    }
    turnPanel(turn, play);
  }).finally(() => {
    clearInterval(watch);
    viewer.offer(null);
    fill(viewer.aside, waiting());
  });
}

const waiting = (reason) => html("p", { class: "muted", role: "status" }, reason ?? "Waiting for the others…");

function show({ names, seat, seat_names: seatNames, frames, ending, cut_short }) {
  if (frames.length === viewer.episode?.frames.length && !cut_short) return;
  viewer.load({ names, seat, seatNames, frames, ending, cut_short }, frames.length - 1);
}

let view = given.view;
let wait = POLL_MILLISECONDS.first;
viewer.aside.classList.add("own");
fill(viewer.aside, waiting());
for (show(view); isOpen(view); show(view)) {
  if (view.your_turn) {
    view = await takeTurn(view.your_turn);
    wait = POLL_MILLISECONDS.first;
  } else {
    const notice = waiting(view.reason);
    if (viewer.aside.textContent !== notice.textContent) fill(viewer.aside, notice);
    await sleep(wait);
    wait = Math.min(POLL_BACKOFF * wait, POLL_MILLISECONDS.longest);
    view = await call(`${given.api}/seat`).catch(() => view);
  }
}
fill(viewer.aside, !view.cut_short && view.reason && html("p", {}, view.reason));
await refresh();
if (byKeyboard) document.querySelector("#summary .primary")?.focus();
