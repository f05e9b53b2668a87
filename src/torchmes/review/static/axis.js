// What both plots share: a sharp canvas with an axis of seconds along its bottom. Sizes were chosen by eye.

export const INK = "#333", AXIS_PX = 18;
const RIGHT_MARGIN_PX = 8, TICK_SPACING_PX = 80, HALF_LABEL_PX = 20;

/** The least of 1, 2, 5, 10, 20, ... times a power of ten that is `least` or more. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find(factor => factor * power >= least);
}

/**
 * Clear `canvas` and draw an axis from `first_s` to `last_s` that starts `left` pixels in.
 * Gives its `pen`, `box` to fill a rectangle, the `bottom` of the plot, and `x` and `timeAt` to convert.
 */
export function startPlot(canvas, left, first_s, last_s) {
  const width = canvas.clientWidth;
  const height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px sans-serif", textAlign: "center", fillStyle: "#666" });

  const pixelsPerSecond = Math.max(width - RIGHT_MARGIN_PX - left, 1) / Math.max(last_s - first_s, 1e-3);
  const x = time_s => left + (time_s - first_s) * pixelsPerSecond;
  const timeAt = place => first_s + (place - left) / pixelsPerSecond;
  const step_s = roundStep(TICK_SPACING_PX / pixelsPerSecond);
  for (let tick = Math.ceil(first_s / step_s); x(tick * step_s) < width - HALF_LABEL_PX; tick++) {
    const time_s = Number((tick * step_s).toFixed(3));
    pen.fillText(`${time_s} s`, x(time_s), height - 3);
  }

  function box(colour, ...place) {
    pen.fillStyle = colour;
    pen.fillRect(...place);
  }
  return { pen, box, bottom: height - AXIS_PX, x, timeAt };
}
