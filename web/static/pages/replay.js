// An episode's page on a static site. Until this has run, and if it cannot, the page shows every move as text.

import { fill, html } from "../dom.js";
import { Viewer } from "../viewer/viewer.js";

const ADDRESS_MILLISECONDS = 250;

const root = document.querySelector("[data-viewer]");
const episode = JSON.parse(document.getElementById("episode").textContent);
const viewer = await Viewer.mount(root, { script: episode.script });
const link = (move) => `?move=${move}`;
let addressTimer = null;

function showTranscripts() {
  const pane = html("section", { class: "transcript", "aria-label": "Transcript", tabindex: 0 });
  const label = (details) => details.querySelector("summary").textContent;
  // What a reader has unfolded stays so from move to move.
  const unfolded = new Set();
  const remember = ({ target }) => unfolded[target.open ? "add" : "delete"](label(target));
  pane.addEventListener("toggle", remember, true);
  root.append(pane);
  viewer.addEventListener("step", () => {
    const said = [...document.querySelectorAll(`#move-${viewer.frame.index} [data-transcript]`)];
    const none = viewer.index ? "This move has no transcript." : "Step forward to read each reply.";
    fill(pane, said.length ? said.map((each) => each.cloneNode(true)) : html("p", { class: "muted" }, none));
    for (const details of pane.querySelectorAll("details")) details.open = unfolded.has(label(details));
  });
}

if (document.querySelector("[data-transcript]")) showTranscripts();
root.hidden = false;
viewer.load({ ...episode, link }, Number.parseInt(new URLSearchParams(location.search).get("move"), 10) || 0);
viewer.addEventListener("step", () => {
  clearTimeout(addressTimer);
  if (viewer.playing) return;
  addressTimer = setTimeout(() => history.replaceState(null, "", link(viewer.index)), ADDRESS_MILLISECONDS);
});
document.getElementById("as-text").open = location.hash !== "";
