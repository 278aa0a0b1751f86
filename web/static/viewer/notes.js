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

const folded = (label, text) => text && html("details", {}, html("summary", {}, label), html("pre", { class: "wrapped" }, text));

function replies({ attempts = [], messages = [], usage, prompt, image, error }) {
  const retries = attempts.length - 1;
  const costs = usage?.input_tokens !== undefined && [
    `${number(usage.input_tokens)} tokens in, ${number(usage.output_tokens)} out`,
    `${number(usage.seconds, 1)} s`,
    retries > 0 && `${retries} ${retries === 1 ? "retry" : "retries"}`,
  ];
  return [
    costs && html("p", { class: "muted" }, costs.filter(Boolean).join(" · ")),
    attempts.map((attempt) => [
      folded("Reasoning", attempt.reasoning),
      html("pre", { class: "wrapped" }, attempt.reply || "(no reply)"),
      attempt.problem && html("p", { class: "bad" }, attempt.problem),
    ]),
    !attempts.length && error && html("p", { class: "bad" }, error),
    folded("Prompt", prompt),
    image && html("details", {}, html("summary", {}, "Image"),
      html("img", { src: `data:image/png;base64,${image}`, alt: "The board, as the model was shown it" })),
    messages.map(({ role, content }) => folded(`The harness's ${role} message`, content)),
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
      move.note && replies(move.note),
    ];
  });
}
