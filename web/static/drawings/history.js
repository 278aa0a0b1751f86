// A frame of a long episode holds only its latest rounds or lines, from `state.first` on.

/** The frame's state, with these lists filled in from earlier frames so that they begin at 0. */
export function withHistory(context, ...lists) {
  const whole = { ...context.frames.at(-1).state };
  for (const name of lists) {
    const parts = [];
    let missing = Infinity;
    for (const { state } of context.frames.toReversed()) {
      const first = state.first ?? 0;
      if (first >= missing) continue;
      parts.push(state[name].slice(0, missing - first));
      missing = first;
    }
    whole[name] = parts.reverse().flat();
  }
  return whole;
}
