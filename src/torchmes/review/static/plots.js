// The timeline and the heatmap. Each draws itself, and returns the time that lies under an x.

const KINDS = { micro: "#d55e00", macro: "#0072b2" }, INK = "#333";
const MARKS = { accepted: "✓", rejected: "×" };

function start(canvas, left, first_s, last_s) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight], span = Math.max(last_s - first_s, 1e-3);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d"), scale = (width - 8 - left) / span;
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "12px sans-serif", textAlign: "center", fillStyle: "#666" });
  const x = time => left + (time - first_s) * scale, least = 80 / scale, power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= least);
  for (let tick = Math.ceil(first_s / step); x(tick * step) < width - 20; tick++) {
    pen.fillText(`${+(tick * step).toFixed(3)} s`, x(tick * step), height - 3);
  }
  const box = (colour, ...place) => { pen.fillStyle = colour; pen.fillRect(...place); };
  return { pen, x, box, bottom: height - 18, timeAt: place => first_s + (place - left) / scale };
}

export function drawTimeline(canvas, overview, chosen, cursor_s) {
  const { pen, x, box, bottom, timeAt } = start(canvas, 12, 0, overview.end_s);
  const most = Math.max(...overview.activity, 1e-9), floor = bottom - 32;
  pen.strokeStyle = INK;
  overview.time_s.forEach((time, i) => pen.lineTo(x(time), floor - (floor - 4) * Math.sqrt(overview.activity[i] / most)));
  pen.stroke();
  // Micro-expressions go on top, as they may lie within a macro-expression.
  for (const item of overview.items.toSorted((a, b) => (a.kind === "micro") - (b.kind === "micro"))) {
    const left = x(item.onset_s), width = Math.max(x(item.offset_s) - left - 1, 3);
    if (item === chosen) box("#e6b80044", left - 3, 0, width + 6, bottom);
    box(item.verdict === "rejected" ? "#bbb" : KINDS[item.kind], left, floor + 4, width, 14);
    pen.fillStyle = INK;
    pen.fillText(MARKS[item.verdict] ?? "", left + width / 2, bottom - 2);
  }
  box("#000", x(cursor_s), 0, 1, floor + 4);
  return timeAt;
}

export function drawHeatmap(canvas, around, marks_s, cursor_s) {
  const times = around.time_s, half = (times.length > 1 ? times[1] - times[0] : 0.03) / 2, left = 140, top = 16;
  const { pen, x, box, bottom, timeAt } = start(canvas, left, times[0] - half, times.at(-1) + half);
  const rises = around.heat.map(row => { const least = Math.min(...row); return row.map(value => value - least); });
  const most = Math.max(...rises.map(row => Math.max(...row)), 1e-3), height = (bottom - top) / rises.length;
  pen.textAlign = "right";
  pen.fillText(`darkest: +${most.toPrecision(2)}`, left - 6, top - 4);
  rises.forEach((row, place) => {
    const y = top + place * height;
    row.forEach((rise, i) => box(`hsl(205 80% ${97 - 72 * rise / most}%)`,
      x(times[i] - half), y, x(half) - x(-half) + 0.7, height - 1));
    pen.fillStyle = INK;
    pen.fillText(around.names[place], left - 6, y + height / 2 + 4);
  });
  for (const [name, time] of Object.entries(marks_s)) {
    box("#d55e00", x(time) - 1, top - 3, name === "apex" ? 1 : 2, bottom - top + 3);
    pen.textAlign = name === "onset" || x(time) > canvas.clientWidth - 40 ? "right" : "left";
    if (name !== "apex") pen.fillText(name, x(time), top - 4);
  }
  box("#000", x(cursor_s) - 1, top, 2, bottom - top + 4);
  return timeAt;
}
