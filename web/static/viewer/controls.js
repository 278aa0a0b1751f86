// The buttons, scrubber and keys that move a viewer through its frames.

import { html, svg } from "../dom.js";

const SPEEDS = [0.5, 1, 2, 4, 8];
const ICONS = {
  first: "M3 3h2v10H3zM13 3v10L6 8z",
  back: "M11 3v10L4 8z",
  play: "M4 2v12l10-6z",
  pause: "M3.5 2.5h3v11h-3zM9.5 2.5h3v11h-3z",
  forward: "M5 3v10l7-5z",
  last: "M11 3h2v10h-2zM3 3v10l7-5z",
};
const SHORTCUTS = [
  ["← →", "Step back or forward"],
  ["Home End", "Jump to the start or the end"],
  ["Space", "Play or pause"],
  ["- +", "Slower or faster"],
  ["?", "Show this list"],
];

function button(icon, label, onclick) {
  return html("button", { type: "button", class: ["quiet", icon], "aria-label": label, title: label, onclick },
    svg("svg", { viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": "true" },
      svg("path", { d: ICONS[icon], fill: "currentColor" })));
}

function helpDialog() {
  const rows = SHORTCUTS.map(([keys, action]) => [
    html("dt", {}, keys.split(" ").map((key) => [html("kbd", {}, key), " "])),
    html("dd", {}, action),
  ]);
  return html("dialog", { "aria-label": "Keyboard shortcuts" },
    html("h2", {}, "Keyboard shortcuts"),
    html("dl", { class: "facts" }, rows),
    html("form", { method: "dialog" }, html("button", {}, "Close")));
}

export class Controls {
  constructor(viewer) {
    const step = (by) => () => viewer.seek(viewer.index + by);
    this.actions = {
      Home: () => viewer.seek(0),
      ArrowLeft: step(-1),
      " ": () => viewer.togglePlaying(),
      ArrowRight: step(1),
      End: () => viewer.seek(Infinity),
      "-": () => this.#changeSpeed(-1),
      "+": () => this.#changeSpeed(1),
      "?": () => this.help.showModal(),
    };
    this.toggle = button("play", "Play", this.actions[" "]);
    this.scrubber = html("input", {
      type: "range", min: 0, max: 0, value: 0, "aria-label": "Move",
      oninput: () => viewer.seek(this.scrubber.valueAsNumber),
    });
    this.counter = html("span", { class: "counter" });
    this.speeds = html("select", { "aria-label": "Speed" },
      SPEEDS.map((speed) => html("option", { value: speed, selected: speed === 1 }, `${speed}×`)));
    this.help = helpDialog();
    this.element = html("div", { class: "controls" },
      html("div", { class: "scrub" }, this.scrubber, this.counter),
      html("div", { class: "buttons" },
        button("first", "First move", this.actions.Home),
        button("back", "Previous move", this.actions.ArrowLeft),
        this.toggle,
        button("forward", "Next move", this.actions.ArrowRight),
        button("last", "Last move", this.actions.End),
        this.speeds,
        html("button", { type: "button", class: "quiet keys", "aria-label": "Keyboard shortcuts", onclick: this.actions["?"] }, "?"),
      ),
      this.help);
    document.addEventListener("keydown", (event) => this.#onKey(event));
  }

  get speed() {
    return Number(this.speeds.value);
  }

  update(index, last, playing) {
    this.scrubber.max = last;
    this.scrubber.value = index;
    this.counter.textContent = `${index} / ${last}`;
    this.toggle.title = this.toggle.ariaLabel = playing ? "Pause" : "Play";
    this.toggle.querySelector("path").setAttribute("d", playing ? ICONS.pause : ICONS.play);
  }

  #changeSpeed(by) {
    this.speeds.selectedIndex = Math.min(Math.max(this.speeds.selectedIndex + by, 0), SPEEDS.length - 1);
  }

  #onKey(event) {
    const typing = event.target.closest("input:not([type=range]), textarea, select, dialog");
    const presses = event.key === " " && event.target.closest("button, summary, [role=button]");
    const chord = event.altKey || event.ctrlKey || event.metaKey;
    if (typing || presses || chord || !Object.hasOwn(this.actions, event.key)) return;
    event.preventDefault();
    this.actions[event.key]();
  }
}
