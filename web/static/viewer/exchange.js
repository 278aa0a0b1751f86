// All that an LLM was sent and all that it answered, in order, at the full width of the page.

import { fill, html } from "../dom.js";

const FOLDED_AT_FIRST = ["Rules", "Reasoning"];

export class Exchange {
  element = html("section", { id: "exchange", class: "card exchange", "aria-label": "Transcript", hidden: true });
  /** What a reader has folded stays so from move to move. */
  #folded = new Set(FOLDED_AT_FIRST);

  /** Between its moves, an LLM's last stays on show, so that the page holds still. */
  show(episode, index) {
    const spoken = (frame) => frame.moves.filter((move) => move.note?.attempts);
    const frame = episode.frames.slice(0, index + 1).findLast((each) => spoken(each).length);
    this.element.hidden = !episode.frames.some((each) => spoken(each).length);
    fill(
      this.element,
      frame
        ? spoken(frame).map((move) => [
            html("h2", {}, `Transcript of ${episode.names[move.seat]}, move ${frame.index}`),
            this.#columns(move.note, episode.briefings?.[move.seat] ?? {}),
          ])
        : [html("h2", {}, "Transcript"), html("p", { class: "muted" }, "Step forward to read each prompt and reply.")],
    );
  }

  #columns({ prompt, image, messages = [], attempts }, { system, rules }) {
    return html(
      "div",
      { class: "sides" },
      html(
        "div",
        {},
        this.#text("System prompt", system),
        prompt && this.#text("Rules", rules),
        this.#text("Prompt", prompt),
        messages.map(({ role, content }) => this.#text(`The harness's ${role} message`, content)),
        image &&
          this.#part(
            "Image",
            html("img", { src: `data:image/png;base64,${image}`, alt: "The board, as the model was shown it" }),
          ),
      ),
      html(
        "div",
        {},
        attempts.map((attempt, place) => [
          this.#text("Re-prompt", attempt.prompt),
          this.#text("Reasoning", attempt.reasoning),
          this.#text(place ? "Second reply" : "Reply", attempt.reply || "(no reply)"),
          attempt.problem && html("p", { class: "bad" }, attempt.problem),
        ]),
      ),
    );
  }

  #text(label, text) {
    return text ? this.#part(label, html("pre", { class: "wrapped" }, text)) : null;
  }

  #part(label, content) {
    const ontoggle = ({ target }) => this.#folded[target.open ? "delete" : "add"](label);
    return html("details", { open: !this.#folded.has(label), ontoggle }, html("summary", {}, label), content);
  }
}
