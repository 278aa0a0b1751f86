// What is known about a move, for those who may see it: a policy's probabilities, or an LLM's replies.

import { html, number, seatClass } from "../dom.js";

function odds(given, move) {
  return html("div", { class: ["odds", seatClass(move.seat)] }, given.moves.map(({ action, name, probability }) => {
    const bar = html("i");
    bar.style.setProperty("--share", probability);
    return html("div", { class: action === move.action && "chosen" },
      html("span", {}, name), bar, html("span", { class: "number" }, `${(100 * probability).toFixed(1)}%`));
  }));
}

/** The gist. The whole exchange is under the board. */
function reply({ attempts = [], usage, error }) {
  const retries = attempts.length - 1;
  const costs = usage?.input_tokens !== undefined && [
    `${number(usage.input_tokens)} tokens in, ${number(usage.output_tokens)} out`,
    `${number(usage.seconds, 1)} s`,
    retries > 0 && `${retries} ${retries === 1 ? "retry" : "retries"}`,
  ];
  return [
    costs && html("p", { class: "muted" }, costs.filter(Boolean).join(" · "), " · ", html("a", { href: "#exchange" }, "Transcript")),
    error && html("p", { class: "bad" }, error),
    attempts.length > 0 && html("pre", { class: "wrapped" }, attempts.at(-1).reply || "(no reply)"),
  ];
}

export function notesOn(frame, episode, probabilities) {
  return frame.moves.map((move) => {
    const given = probabilities.find((each) => each.frame === frame.index && each.seat === move.seat);
    // Another seat's probabilities would give its secrets away.
    const visible = given && (episode.seat ?? move.seat) === move.seat;
    return (visible || move.note) && [
      html("h3", {}, `${episode.names[move.seat]}'s ${visible ? "probabilities" : "reply"}`),
      visible && odds(given, move),
      move.note && reply(move.note),
    ];
  });
}
