import { html, number, range, seatClass } from "../dom.js";
import { withHistory } from "./history.js";

const CHOICES = ["kind", "unkind"];
const ROUNDS_IN_A_LINE = 20;

/** Letters that tell the two moves apart. */
function initials([first, second]) {
  const length = first[0] === second[0] ? 2 : 1;
  return [first, second].map((label) => label[0].toUpperCase() + label.slice(1, length));
}

function history({ rounds, labels, choices, slips, points }) {
  const letters = initials(labels);
  // A large table has room for only one line of rounds.
  const most = points.length > 3 ? ROUNDS_IN_A_LINE : 3 * ROUNDS_IN_A_LINE;
  const first = Math.max(choices.length - most, 0);
  const shown = Math.min(rounds, most);
  return html("ol", { class: "history" }, range(shown).map((offset) => {
    const round = first + offset;
    const cell = (seat) => {
      const choice = choices[round]?.[seat];
      const slipped = slips.some(([when, who]) => when === round && who === seat);
      const title = labels[choice] && `${labels[choice]}${slipped ? " (a slip)" : ""}`;
      return html("span", { class: ["choice", seatClass(seat), CHOICES[choice], slipped && "slip"], title }, letters[choice]);
    };
    return html("li", { class: round === choices.length - 1 && "latest" }, html("small", {}, round + 1), range(points.length).map(cell));
  }));
}

function payoffTable({ labels, payoffs, choices, points }) {
  // At a larger table it is the game of every pair, so it belongs to no seat.
  const pair = points.length === 2;
  const latest = pair ? choices.at(-1) : null;
  const owner = (seat) => pair && seatClass(seat);
  const cell = (row, column) =>
    html("td", { class: latest?.[0] === row && latest[1] === column && "latest" },
      html("span", { class: owner(0) }, number(payoffs[row][column])), ", ",
      html("span", { class: owner(1) }, number(payoffs[column][row])));
  return html("table", { class: "payoffs" },
    html("tr", {}, html("td"), labels.map((label) => html("th", { class: owner(1) }, label))),
    labels.map((label, row) => html("tr", {}, html("th", { class: owner(0) }, label), cell(row, 0), cell(row, 1))));
}

export function draw(frame, context) {
  // A round is a frame, so these have the slips of every round that is shown.
  const slips = context.frames.slice(-3 * ROUNDS_IN_A_LINE).flatMap((past) => past.state.slips);
  const scores = frame.state.points.map((points, seat) =>
    html("div", { class: seatClass(seat) }, html("b", {}, number(points)), html("span", {}, context.names[seat])));
  return html("div", { class: ["rounds", scores.length > 2 && "crowded"] },
    html("div", { class: "scores" }, scores), history({ ...withHistory(context, "choices"), slips }), payoffTable(frame.state));
}
