import { html, seatClass, svg } from "../dom.js";

const UNIT = 250;
const TRAIL = 8;
const LEAST_REACH = 1.2;
const point = ([x, y]) => [x * UNIT, -y * UNIT];

/** Prey are diamonds and landmarks are crosses, so that colour is not the only signal. */
function shape(kind, radius) {
  if (kind === "landmark") return [svg("circle", { r: 2 * radius }), svg("path", { d: `M${-radius} 0H${radius}M0 ${-radius}V${radius}` })];
  if (kind === "prey") return svg("rect", { x: -radius, y: -radius, width: 2 * radius, height: 2 * radius, rx: 3, transform: "rotate(45)" });
  return svg("circle", { r: radius });
}

export function draw(frame, context) {
  const { bodies, velocities, step: [step, steps] } = frame.state;
  // A library's game may hide the field from a seat.
  if (!bodies.length) return html("p", { class: "text-frame" }, frame.state.text);
  // The field has no walls. The picture widens to hold whoever has strayed, and stays so.
  const furthest = context.frames.reduce((most, past) =>
    Math.max(most, ...past.state.bodies.map(({ at, radius }) => Math.max(...at.map(Math.abs)) + radius)), 0);
  const reach = Math.max(LEAST_REACH, furthest + 0.05) * UNIT;
  // It grows with the picture, and so keeps its size on the screen.
  const lettering = reach / 14.5;
  const seated = (index) => index < velocities.length;

  const trails = velocities.map((_, seat) => svg("polyline", {
    points: context.frames.slice(-TRAIL).filter((past) => past.state.bodies.length).map((past) => point(past.state.bodies[seat].at)).join(" "),
    class: ["trail", seatClass(seat)],
  }));
  const marks = bodies.map(({ kind, radius, at }, index) =>
    svg("g", { transform: `translate(${point(at)})`, class: [kind, seated(index) && "player", seated(index) && seatClass(index)] },
      shape(kind, radius * UNIT),
      seated(index) && svg("text", { "font-size": lettering }, context.seatNames[index].split(" ").at(-1))));

  return svg("svg", { viewBox: `${-reach} ${-reach} ${2 * reach} ${2 * reach}`, class: "particles", role: "img", "aria-label": frame.state.text },
    svg("rect", { x: -UNIT, y: -UNIT, width: 2 * UNIT, height: 2 * UNIT, rx: 12, class: "field" }),
    [-0.5, 0, 0.5].map((line) => svg("path", { d: `M${line * UNIT} ${-UNIT}V${UNIT}M${-UNIT} ${line * UNIT}H${UNIT}`, class: "rule" })),
    marks.slice(velocities.length),
    trails,
    marks.slice(0, velocities.length),
    svg("text", { y: reach - lettering / 2, "font-size": lettering, class: "clock" }, `Step ${step} of ${steps}`));
}
