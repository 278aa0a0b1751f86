// Calls the API as the person who is signed in.

const RECONNECT_MILLISECONDS = 3000;

/** With a body it posts. A refusal is thrown with the server's explanation. */
export async function call(address, body) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content };
  const response = await fetch(address, body && { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

/**
 * Gives each of a match's events once, in order, to `handlers.frame`, `.progress` and `.end`.
 * A hidden tab gives up its connection, of which a browser allows few. Returns a way to stop.
 */
export function follow(matchAddress, handlers) {
  let source = null;
  let seen = 0;
  let stopped = false;

  function stop() {
    stopped = true;
    source?.close();
    document.removeEventListener("visibilitychange", connect);
  }

  function connect() {
    source?.close();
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
    // The browser reconnects by itself after a dropped connection, but not after an error page.
    source.addEventListener("error", (event) => {
      if (event.target.readyState === EventSource.CLOSED) setTimeout(connect, RECONNECT_MILLISECONDS);
    });
  }

  document.addEventListener("visibilitychange", connect);
  connect();
  return stop;
}
