// Keeps the page's `data-live` regions up to date by fetching the page again. A region's value
// asks for that every so many seconds; once no region asks, it stops. A script that writes a
// region itself marks it `data-held`.

import { html } from "./dom.js";

const POINTER_REST_MILLISECONDS = 2500;
const PATIENCE_MILLISECONDS = 15000;
const HELD_RETRY_SECONDS = 1;

const regions = (page) => [...page.querySelectorAll("[data-live]")];
/** Each region as the server last sent it, since scripts and readers change the one on show. */
const served = new Map(regions(document).map((region) => [region.id, region.outerHTML]));
let pointedAt = -Infinity;
let timer = null;
let asked = 0;
let reachedAt = new Date();

document.addEventListener("pointermove", () => (pointedAt = performance.now()), { passive: true });

/** Nothing shifts under someone who is pointing, selecting, typing or tabbing through it. */
function inUse(region) {
  const selection = getSelection();
  const pointing = region.matches(":hover") && performance.now() - pointedAt < POINTER_REST_MILLISECONDS;
  const selecting = !selection.isCollapsed && selection.containsNode(region, true);
  const typed = [...region.querySelectorAll("input, textarea")].some((field) => field.value !== field.defaultValue && field.type !== "radio");
  return pointing || selecting || typed || region.querySelector(":focus-visible, select:focus") !== null;
}

function swap(region, fresh) {
  const kept = [];
  for (const details of region.querySelectorAll("details[id][open]")) {
    fresh.querySelector(`#${details.id}`)?.setAttribute("open", "");
  }
  // An image that is given a new address goes on showing the old chart until the new one has come.
  for (const image of region.querySelectorAll("img")) {
    const chart = image.getAttribute("src").split("?")[0];
    const twins = fresh.querySelectorAll(`img[src^="${chart}"]`);
    if (twins.length !== 1) continue;
    if (image.getAttribute("src") !== twins[0].getAttribute("src")) image.src = twins[0].getAttribute("src");
    image.alt = twins[0].alt;
    twins[0].replaceWith(html("span", { "data-kept": kept.push(image) - 1 }));
  }
  const offsets = [...region.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  region.dataset.live = fresh.dataset.live;
  region.replaceChildren(...fresh.childNodes);
  region.querySelectorAll("[data-kept]").forEach((spot) => spot.replaceWith(kept[spot.dataset.kept]));
  region.querySelectorAll(".scroll").forEach((box, place) => (box.scrollLeft = offsets[place] ?? 0));
}

/** Sends the fetched page in a `refreshed` event. */
export async function refresh() {
  clearTimeout(timer);
  const turn = ++asked;
  const page = document.hidden ? null : await fetchPage();
  if (turn !== asked) return;
  if (!document.hidden) noteContact(page !== null);
  let held = page === null;
  for (const fresh of page ? regions(page) : []) {
    const region = document.getElementById(fresh.id);
    if (!region || "held" in region.dataset || served.get(fresh.id) === fresh.outerHTML) continue;
    if (inUse(region)) {
      held = true;
    } else {
      served.set(fresh.id, fresh.outerHTML);
      swap(region, fresh);
    }
  }
  if (page) document.dispatchEvent(new CustomEvent("refreshed", { detail: page }));
  schedule(held);
}

/** A page that has stopped updating must not pass for an arena in which nothing happens. */
function noteContact(reached) {
  if (reached) {
    reachedAt = new Date();
    document.getElementById("lost")?.remove();
  } else if (!document.getElementById("lost")) {
    const since = reachedAt.toLocaleTimeString();
    const notice = html("p", { id: "lost", class: "notice bad", role: "alert" });
    notice.textContent = `The server does not answer. This page is as it was at ${since}, and keeps trying.`;
    document.querySelector("main").prepend(notice);
  }
}

async function fetchPage() {
  try {
    const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS);
    const response = await fetch(location.href, { headers: { "X-Refresh": "1" }, cache: "no-store", signal });
    return response.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
  } catch {
    return null; // The server is away, and the next attempt may find it back.
  }
}

function schedule(held) {
  const waits = regions(document).map((region) => Number(region.dataset.live)).filter(Boolean);
  if (held && !waits.length) waits.push(HELD_RETRY_SECONDS);
  if (waits.length) timer = setTimeout(refresh, 1000 * Math.min(...waits));
}

schedule(false);
