// The whole recording: its movement, what could not be analysed, speech, and the events. Sizes were chosen by eye.

import { AXIS_PX, INK, startPlot } from "./axis.js";

const KINDS = { micro: "#d55e00", macro: "#0072b2" };
const REJECTED = "#bbb", CHOSEN = "#e6b80044", UNUSABLE = "#8884", SPEECH = "#009e73";
const MARKS = { accepted: "✓", rejected: "×" };
const LEFT_PX = 12, CURVE_PX = 54, SPEECH_PX = 4, ROW_PX = 16, NARROWEST_PX = 3, SLACK_PX = 3, MARK_PX = 10;
const FIRST_ROW_PX = CURVE_PX + SPEECH_PX + 4, MOST_ROWS = 6;
const SHADED = { face: [0, 1], upper: [0, 0.5], lower: [0.5, 0.5] }; // top and height, as shares of the curve's

/** Each item with the first row that is free at its onset, so that no event hides one that it overlaps. */
function inRows(items) {
  const busyUntil = [];
  const longestFirst = items.toSorted((a, b) => a.onset - b.onset || b.offset - a.offset);
  return longestFirst.map(item => {
    let row = busyUntil.findIndex(until => until < item.onset);
    if (row < 0) row = busyUntil.length;
    if (row === MOST_ROWS) row = busyUntil.indexOf(Math.min(...busyUntil));
    busyUntil[row] = Math.max(busyUntil[row] ?? 0, item.offset);
    return { item, row };
  });
}

function extent({ x }, span) {
  const left = x(span.onset_s);
  return { left, width: Math.max(x(span.offset_s) - left - 1, NARROWEST_PX) };
}

function drawStretches(plot, overview) {
  for (const stretch of overview.unusable) {
    const { left, width } = extent(plot, stretch);
    const [top, height] = SHADED[stretch.part];
    plot.box(UNUSABLE, left, top * CURVE_PX, width, height * CURVE_PX);
  }
  for (const stretch of overview.speech) {
    const { left, width } = extent(plot, stretch);
    plot.box(SPEECH, left, CURVE_PX + 2, width, SPEECH_PX);
  }
}

function drawActivity({ pen, x }, overview) {
  const most = Math.max(...overview.activity, 1e-9);
  overview.time_s.forEach((time_s, place) => {
    const share = Math.sqrt(overview.activity[place] / most); // so that small movements show beside large ones
    pen.lineTo(x(time_s), CURVE_PX - (CURVE_PX - 4) * share);
  });
  pen.strokeStyle = INK;
  pen.stroke();
}

function drawBar({ pen, box }, { item, top, left, width }, isChosen) {
  box(item.verdict === "rejected" ? REJECTED : KINDS[item.kind], left, top, width, ROW_PX - 2);
  if (isChosen) pen.strokeRect(left - 1, top - 1, width + 2, ROW_PX);
  pen.fillStyle = width >= MARK_PX && item.verdict === "accepted" ? "#fff" : INK;
  pen.fillText(MARKS[item.verdict] ?? "", left + width / 2, top + ROW_PX - 5);
}

/** Of the events under `x`, the one whose row is nearest to `y`. Above the rows it is the briefest. */
function itemAt(bars, x, y) {
  const under = bars.filter(({ left, width }) => left - SLACK_PX <= x && x <= left + width + SLACK_PX);
  const distance = ({ top }) => y < FIRST_ROW_PX ? 0 : Math.abs(top + ROW_PX / 2 - y);
  under.sort((a, b) => distance(a) - distance(b) || a.width - b.width);
  return under[0]?.item;
}

/** Draw `overview` and `items` on `canvas`, with `chosen` marked. Gives `timeAt(x)` and `itemAt(x, y)` for clicks. */
export function drawTimeline(canvas, overview, items, chosen, cursor_s) {
  const placed = inRows(items);
  const rows = placed.reduce((most, { row }) => Math.max(most, row + 1), 1);
  canvas.style.height = `${FIRST_ROW_PX + rows * ROW_PX + AXIS_PX}px`;
  const plot = startPlot(canvas, LEFT_PX, 0, overview.end_s);
  drawStretches(plot, overview);
  drawActivity(plot, overview);

  const bars = placed.map(({ item, row }) => ({ item, top: FIRST_ROW_PX + row * ROW_PX, ...extent(plot, item) }));
  const own = bars.find(({ item }) => item === chosen);
  if (own) plot.box(CHOSEN, own.left - SLACK_PX, 0, own.width + 2 * SLACK_PX, plot.bottom);
  for (const bar of bars) drawBar(plot, bar, bar === own);
  plot.box("#000", plot.x(cursor_s), 0, 1, FIRST_ROW_PX);
  return { timeAt: plot.timeAt, itemAt: (x, y) => itemAt(bars, x, y) };
}
