import { html, number, range, seatClass, sum } from "../dom.js";
import { columns, headline, ledger, sized } from "./dilemmas/parts.js";
import { withHistory } from "./history.js";

export function draw(_frame, context) {
  const state = withHistory(context, "contributions");
  const { contributions, punishments, threshold } = state;
  const seats = state.points.length;
  const most = state.endowment * seats;
  const lost = (amounts) => amounts.length === seats && sum(amounts) < threshold;
  const round = contributions.length - 1;
  const latest = contributions[round] ?? [];

  const bars = range(state.rounds).map((index) => {
    const amounts = contributions[index] ?? [];
    const parts = amounts.map((amount, seat) =>
      amount > 0 && sized(html("span", { class: ["part", seatClass(seat), lost(amounts) && "lost"] }), amount / most));
    return { parts, latest: index === round, title: amounts.length > 0 && `Round ${index + 1}: ${amounts.join(" + ")}` };
  });
  const rule = threshold > 0 && sized(html("span", { class: "level threshold" }), threshold / most);

  let caption = `${number((sum(latest) * state.multiplier) / seats)} back to each in round ${round + 1}`;
  if (lost(latest)) caption = `Short of ${threshold}, and lost, in round ${round + 1}`;
  if (latest.length < seats) caption = round < 0 ? "Before the first round" : `So far in round ${round + 1}`;

  const fines = (seat) => punishments
    .filter((fine) => fine.round === round && fine.target === seat)
    .map((fine) => html("span", { class: ["fine", seatClass(fine.seat)] }, html("i", {}, fine.seat + 1), `×${fine.spent}`));
  const punished = (cell) => (state.punishment ? [cell] : []);
  const rows = state.points.map((points, seat) => [latest[seat] ?? "–", ...punished(fines(seat)), number(points, 1)]);

  return html("div", { class: "dilemma public-goods" },
    headline(`Pool of ${sum(latest)}`, caption, lost(latest) && "ruined"),
    columns(bars, { top: most, period: `Pool by round${threshold ? `; the dashed line is the threshold of ${threshold}` : ""}`, rule }),
    ledger(context, ["Put in", ...punished("Punished by"), "Points"], rows));
}
