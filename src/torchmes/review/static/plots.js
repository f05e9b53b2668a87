// The timeline and the heatmap. Each draws itself, and returns `timeAt`, which gives the time under an x.

const KINDS = { micro: "#d55e00", macro: "#0072b2" }, INK = "#333";
const MARKS = { accepted: "✓", rejected: "×" };
const UNUSABLE = "#8884", SPEECH = "#009e73";
// The timeline's layout, chosen by eye.
const CURVE_PX = 54, SPEECH_PX = 4, ROW_PX = 16, AXIS_PX = 18, NARROWEST_PX = 3, SLACK_PX = 3, MARK_PX = 10, MOST_ROWS = 6;
const HALVES_SHADED = { face: [0, 1], upper: [0, 0.5], lower: [0.5, 0.5] }; // top and height, as shares of the curve's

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
  return { pen, x, box, bottom: height - AXIS_PX, timeAt: place => first_s + (place - left) / scale };
}

// Each item with the first row that is free at its onset, so that no event hides one that it overlaps.
function inRows(items) {
  const busyUntil = [];
  return items.toSorted((a, b) => a.onset - b.onset || b.offset - a.offset).map(item => {
    let row = busyUntil.findIndex(until => until < item.onset);
    if (row < 0) row = busyUntil.length < MOST_ROWS ? busyUntil.length : busyUntil.indexOf(Math.min(...busyUntil));
    busyUntil[row] = Math.max(busyUntil[row] ?? 0, item.offset);
    return { item, row };
  });
}

// It also returns `itemAt`: of the events under an x, the one whose row is nearest to y.
export function drawTimeline(canvas, overview, chosen, cursor_s) {
  const placed = inRows(overview.items), rows = placed.reduce((most, { row }) => Math.max(most, row + 1), 1);
  const firstRow = CURVE_PX + SPEECH_PX + 4;
  canvas.style.height = `${firstRow + rows * ROW_PX + AXIS_PX}px`;
  const { pen, x, box, bottom, timeAt } = start(canvas, 12, 0, overview.end_s);
  const across = one => ({ left: x(one.onset_s), width: Math.max(x(one.offset_s) - x(one.onset_s) - 1, NARROWEST_PX) });
  for (const stretch of overview.unusable) {
    const { left, width } = across(stretch), [top, height] = HALVES_SHADED[stretch.part];
    box(UNUSABLE, left, top * CURVE_PX, width, height * CURVE_PX);
  }
  for (const { left, width } of overview.speech.map(across)) box(SPEECH, left, CURVE_PX + 2, width, SPEECH_PX);
  const most = Math.max(...overview.activity, 1e-9);
  pen.strokeStyle = INK;
  overview.time_s.forEach((time, i) => pen.lineTo(x(time), CURVE_PX - (CURVE_PX - 4) * Math.sqrt(overview.activity[i] / most)));
  pen.stroke();
  const bars = placed.map(({ item, row }) => ({ item, top: firstRow + row * ROW_PX, ...across(item) }));
  for (const { item, left, width } of bars) if (item === chosen) box("#e6b80044", left - SLACK_PX, 0, width + 2 * SLACK_PX, bottom);
  for (const { item, top, left, width } of bars) {
    box(item.verdict === "rejected" ? "#bbb" : KINDS[item.kind], left, top, width, ROW_PX - 2);
    if (item === chosen) pen.strokeRect(left - 1, top - 1, width + 2, ROW_PX);
    pen.fillStyle = width >= MARK_PX && item.verdict === "accepted" ? "#fff" : INK;
    pen.fillText(MARKS[item.verdict] ?? "", left + width / 2, top + ROW_PX - 5);
  }
  box("#000", x(cursor_s), 0, 1, firstRow);

  function itemAt(atX, atY) {
    const under = bars.filter(({ left, width }) => left - SLACK_PX <= atX && atX <= left + width + SLACK_PX);
    // Above the rows, the briefest event is the one that is hardest to hit otherwise.
    const distance = ({ top }) => atY < firstRow ? 0 : Math.abs(top + ROW_PX / 2 - atY);
    return under.sort((a, b) => distance(a) - distance(b) || a.width - b.width)[0]?.item;
  }
  return { timeAt, itemAt };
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
  return { timeAt };
}
