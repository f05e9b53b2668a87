// The signals around the cursor, one to a row. Sizes were chosen by eye.

import { INK, startPlot } from "./axis.js";

const NAMES_PX = 140, TOP_PX = 16, LABEL_PX = 40;
const MARK = "#d55e00", UNKNOWN = "#ddd";
const SEAM_PX = 0.7; // cells overlap by this, or pale lines show between them

const shade = share => `hsl(205 80% ${97 - 72 * share}%)`;

function drawRows({ pen, box, bottom, x }, around, end) {
  const rowMaxima = around.heat.map(row => Math.max(...row));
  const most = Math.max(...rowMaxima, 1e-3);
  const height = (bottom - TOP_PX) / around.heat.length;
  const width = x(around.step_s) - x(0);
  pen.textAlign = "right";
  pen.fillStyle = "#666";
  pen.fillText(`darkest: +${most.toPrecision(2)}`, NAMES_PX - 6, TOP_PX - 4);
  around.heat.forEach((row, place) => {
    const top = TOP_PX + place * height;
    row.forEach((rise, sample) => {
      const middle = x(around.sample_s[sample]);
      const left = Math.max(middle - width / 2, NAMES_PX);
      const right = Math.min(middle + width / 2 + SEAM_PX, end);
      if (left < right) box(rise === null ? UNKNOWN : shade(rise / most), left, top, right - left, height - 1);
    });
    pen.fillStyle = INK;
    pen.fillText(around.names[place], NAMES_PX - 6, top + height / 2 + 4);
  });
}

function drawMark({ pen, box, bottom, x }, name, time_s) {
  const place = x(time_s);
  box(MARK, place - 1, TOP_PX - 3, name === "apex" ? 1 : 2, bottom - TOP_PX + 3);
  if (name === "apex") return;
  const isAtLeft = place < NAMES_PX + LABEL_PX;
  const isAtRight = place > pen.canvas.clientWidth - LABEL_PX;
  const labelGoesLeft = name === "onset" ? !isAtLeft : isAtRight;
  pen.textAlign = labelGoesLeft ? "right" : "left";
  pen.fillText(name, place + (labelGoesLeft ? -2 : 2), TOP_PX - 4);
}

/** Draw the heatmap of `around` on `canvas`, with the seconds in `marks_s` by name. Gives `timeAt(x)` for clicks. */
export function drawHeatmap(canvas, around, marks_s, cursor_s) {
  const first_s = around.frame_s[0] - around.step_s / 2;
  const last_s = around.frame_s.at(-1) + around.step_s / 2;
  const plot = startPlot(canvas, NAMES_PX, first_s, last_s);
  plot.box(UNKNOWN, NAMES_PX, TOP_PX, plot.x(last_s) - NAMES_PX, plot.bottom - TOP_PX - 1);
  if (around.heat.length) drawRows(plot, around, plot.x(last_s));
  for (const [name, time_s] of Object.entries(marks_s)) drawMark(plot, name, time_s);
  plot.box("#000", plot.x(cursor_s) - 1, TOP_PX, 2, plot.bottom - TOP_PX + 4);
  return { timeAt: plot.timeAt };
}
