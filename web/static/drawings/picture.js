import { html } from "../dom.js";

/** What the library itself rendered: a picture if it can make one, or else its text. */
export function draw(frame) {
  const { image, text, cells } = frame.state;
  return image ? html("img", { src: image, alt: text, class: ["picture", cells && "cells"] }) : html("pre", { class: "picture-text" }, text);
}
