import { html, number, range, seatClass, sum } from "../dom.js";
import { columns, headline, ledger, sized } from "./dilemmas/parts.js";
import { withHistory } from "./history.js";

const MESSAGES_SHOWN = 3;

/** The month's stock, with what was taken as its upper part and a tick where taking should stop. */
function bar({ stocks, takes, shares, capacity, collapsed, months, arrival }, month) {
  const part = (amount, kind) => amount > 0 && sized(html("span", { class: ["part", kind] }), amount / capacity);
  const stock = stocks[month];
  if (month >= takes.length) {
    return { parts: month === takes.length && !collapsed && month < months && part(stock, "untouched") };
  }
  const players = takes[month].length - (month < arrival ? 1 : 0);
  const tick = sized(html("span", { class: "tick" }), (stock - players * shares[month]) / capacity);
  const taken = takes[month].map((amount, seat) => part(amount, seatClass(seat)));
  return {
    parts: [part(stock - sum(takes[month]), "left"), taken, tick],
    latest: month === takes.length - 1,
    title: `Month ${month + 1}: ${stock} at the start, and a sustainable share of ${shares[month]}`,
  };
}

function caption({ takes, months, collapsed, speaker }) {
  if (collapsed) return `It collapsed in month ${takes.length}`;
  if (takes.length === months) return `It lasted all ${months} months`;
  return `${speaker === null ? "Start of" : "Meeting before"} month ${takes.length + 1}`;
}

/** The latest words of the meeting since the last harvest. The list of moves has them all. */
const chat = (messages, context) =>
  html("ol", { class: "chat" }, messages.slice(-MESSAGES_SHOWN).map(({ seat, words }) =>
    html("li", { class: seatClass(seat) }, html("b", {}, context.seatNames[seat]), html("span", { dir: "auto" }, words))));

export function draw(_frame, context) {
  const state = withHistory(context, "stocks", "takes", "shares");
  const { takes, shares } = state;
  const rows = context.names.map((_, seat) => {
    const known = takes.map((month) => month[seat]).filter((amount) => amount !== null);
    const last = takes.at(-1)?.[seat] ?? null;
    const over = last !== null && last > shares.at(-1);
    return [
      last === null ? "–" : html("span", { class: over && "over" }, over && "▲ ", number(last, 1)),
      known.length ? number(sum(known), 1) : "–",
    ];
  });
  const key = (kind, label) => html("span", {}, html("i", { class: kind }), label);
  const lastMonth = shares.length ? `Last month (share ${shares.at(-1)})` : "Last month";
  const rest = state.report ? "left" : "left, or taken unseen";
  return html("div", { class: "dilemma commons" },
    headline(state.measure.replace("{}", state.stocks.at(-1)), caption(state), state.collapsed && "ruined"),
    columns(range(state.months).map((month) => bar(state, month)), {
      top: state.capacity,
      period: html("span", { class: "key" }, "Stock by month:", key("left", rest), key("tick", "sustainable")),
    }),
    state.meeting.length ? chat(state.meeting, context) : ledger(context, [lastMonth, "In all"], rows));
}
