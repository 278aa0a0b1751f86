// Sends `data-inline` forms without leaving the page, so that a refusal loses nothing that was
// typed or chosen, and an upload shows its progress. With `data-result="ID"`, the answer's element
// of that id replaces the page's own. On any form, a button's `data-confirm="QUESTION"` asks first,
// and `data-submit-on-change` sends the form when a field changes.

import { html } from "./dom.js";

const UNREACHABLE = "The server could not be reached, or refused a file this large. Try again.";
const SIGNED_OUT = "You are not signed in, so nothing was sent. Sign in, and then send this again.";

/** A browser shows no answer until it has sent the whole file. */
async function isUploadInVain(body) {
  return [...body.values()].some((value) => value.size > 0) && (await fetch("/api/v1/account")).status === 401;
}

function post(address, body, onProgress) {
  return new Promise((resolve, reject) => {
    // `fetch` cannot report an upload's progress.
    const request = new XMLHttpRequest();
    request.open("POST", address);
    request.responseType = "blob";
    request.upload.addEventListener("progress", onProgress);
    request.addEventListener("load", () => resolve(request));
    request.addEventListener("error", reject);
    request.send(body);
  });
}

function tell(form, tone, message) {
  form.append(html("p", { class: ["notice", tone], role: "alert", "data-outcome": true }, message));
}

async function receive(form, button, address, request) {
  const succeeded = request.status < 400;
  if (succeeded && button?.dataset.download) {
    html("a", { href: URL.createObjectURL(request.response), download: button.dataset.download }).click();
    return;
  }
  const text = await request.response.text();
  if (request.response.type.includes("json")) return tell(form, "bad", JSON.parse(text).detail);
  const page = new DOMParser().parseFromString(text, "text/html");
  const message = page.querySelector("[data-message]");
  if (!succeeded) form.querySelector("[data-open-on-refusal]")?.setAttribute("open", "");
  if (message || !succeeded) return tell(form, succeeded ? "good" : "bad", message?.textContent ?? UNREACHABLE);
  if (!form.dataset.result || request.responseURL !== address) return location.assign(request.responseURL);
  const result = page.getElementById(form.dataset.result);
  document.getElementById(form.dataset.result).replaceWith(result);
  result.scrollIntoView({ behavior: "smooth" });
}

async function send(form, button) {
  const address = new URL(button?.getAttribute("formaction") ?? form.getAttribute("action"), location.href).href;
  const body = new FormData(form, button);
  const progress = html("progress", { "aria-label": "Sending", "data-outcome": true });
  form.querySelectorAll("[data-outcome]").forEach((old) => old.remove());
  // The answer to what was sent before must not stand under a refusal of this.
  if (form.dataset.result && !button?.dataset.download) document.getElementById(form.dataset.result).replaceChildren();
  if (!form.classList.contains("lone")) form.append(progress);
  form.ariaBusy = "true";
  try {
    if (await isUploadInVain(body)) return tell(form, "bad", SIGNED_OUT);
    const request = await post(address, body, ({ loaded, total }) => {
      if (loaded < total) progress.value = loaded / total;
      else progress.removeAttribute("value");
    });
    await receive(form, button, address, request);
  } catch {
    tell(form, "bad", UNREACHABLE);
  } finally {
    progress.remove();
    form.ariaBusy = null;
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  const question = button?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) {
    event.preventDefault();
  } else if (form.matches("[data-inline]")) {
    event.preventDefault();
    send(form, button);
  }
});

document.addEventListener("change", (event) => {
  if (event.target.form?.matches("[data-submit-on-change]")) event.target.form.requestSubmit();
});
