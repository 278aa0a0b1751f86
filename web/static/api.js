// Calls the API as the person who is signed in.

const RECONNECT_MILLISECONDS = { first: 3000, longest: 30_000 };
const UNREACHABLE = "The server could not be reached. Check your connection, and try again.";

/** With a body it posts. A refusal is thrown with the server's explanation. */
export async function call(address, body) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content };
  let response, answer;
  try {
    response = await fetch(address, body && { method: "POST", headers, body: JSON.stringify(body) });
    answer = await response.json(); // A proxy whose server is away answers with a page.
  } catch {
    throw new Error(UNREACHABLE);
  }
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/**
 * Gives each of a match's events once, in order, to `handlers.frame`, `.progress` and `.end`.
 * `handlers.refused` is told whether the server has turned the stream away, which is then tried again.
 * A hidden tab gives up its connection, of which a browser allows few. Returns a way to stop.
 */
export function follow(matchAddress, handlers) {
  let source = null;
  let seen = 0;
  let stopped = false;
  let timer = null;
  let wait = RECONNECT_MILLISECONDS.first;

  function stop() {
    stopped = true;
    source?.close();
    document.removeEventListener("visibilitychange", connect);
  }

  function connect() {
    source?.close();
    clearTimeout(timer);
    if (stopped || document.hidden) return;
    source = new EventSource(`${matchAddress}/events`);
    for (const kind of ["frame", "progress", "end"]) {
      source.addEventListener(kind, (event) => {
        if (Number(event.lastEventId) <= seen) return;
        seen = Number(event.lastEventId);
        if (kind === "end") stop();
        handlers[kind]?.(JSON.parse(event.data));
      });
    }
    source.addEventListener("open", () => {
      wait = RECONNECT_MILLISECONDS.first;
      handlers.refused?.(false);
    });
    // The browser reconnects by itself after a dropped connection, but not after an error page.
    source.addEventListener("error", (event) => {
      if (event.target.readyState !== EventSource.CLOSED) return;
      handlers.refused?.(true);
      // At random, so that a crowd that was refused together does not come back together.
      timer = setTimeout(connect, wait * (0.5 + Math.random() / 2));
      wait = Math.min(2 * wait, RECONNECT_MILLISECONDS.longest);
    });
  }

  document.addEventListener("visibilitychange", connect);
  connect();
  return stop;
}
