// Putting the state on the page.

import { drawFace } from "./face.js";
import { drawHeatmap } from "./heatmap.js";
import { facesAt, holds, ownItems, secondsOf, state, suggestion } from "./state.js";
import { showStimulus } from "./stimulus.js";
import { drawTimeline } from "./timeline.js";

const UNSEEN = { face: "Not analysed", upper: "Upper face not analysed", lower: "Lower face not analysed" };

/** The page's element with this `id`. */
export const element = id => document.getElementById(id);

/** The plots as they were last drawn, which turn a click into a time or an event. */
export const plots = { timeline: null, heatmap: null };

/** Names the event that the user can see, or is null. A key answers only the event that it was pressed on. */
export let eventOnScreen = null;

/** Names the chosen event, as `eventOnScreen` does. */
export const chosenEvent = () => state.item && state.around ? `${state.place}/${state.item.id}` : null;

function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text; // a screen reader repeats what is rewritten
}

function showFace() {
  const { block, frame } = state;
  const pen = element("face").getContext("2d");
  const side = pen.canvas.width;
  const place = frame - block.first;
  pen.reset();
  if (block.blank.includes(frame)) {
    Object.assign(pen, { font: "15px sans-serif", textAlign: "center", fillStyle: "#666" });
    pen.fillText(block.weights ? "The face was not tracked" : "No picture", side / 2, side / 2);
  } else if (block.weights) {
    drawFace(pen, name => block.weights[name][place]);
  } else {
    pen.drawImage(block.picture, place * side, 0, side, side, 0, 0, side, side);
  }
}

function showPlots() {
  const { overview, around, item, frame } = state;
  const cursor_s = secondsOf(frame);
  const marks_s = {};
  if (item) for (const name of ["onset", "apex", "offset"]) marks_s[name] = secondsOf(item[name]);
  plots.timeline = drawTimeline(element("timeline"), overview, ownItems(), item, cursor_s);
  plots.heatmap = drawHeatmap(element("heatmap"), around, marks_s, cursor_s);

  const atCursor = stretches => stretches.filter(stretch => holds(stretch, frame));
  const unseen = atCursor(overview.unusable).map(({ part, reason }) => `${UNSEEN[part]}: ${reason}.`);
  const speech = atCursor(overview.speech).map(() => "Speech.");
  write("cursor", `Cursor: frame ${frame}, ${cursor_s.toFixed(3)} s.`);
  write("stretches", [...unseen, ...speech].join(" "));
}

function title() {
  const { item, items, around } = state;
  if (!around) return "";
  if (!item) return items.length ? "No event is chosen. N adds one at the cursor." : "No events. N adds one at the cursor.";
  const origin = item.found ? "from an earlier run" : "added";
  return `${items.indexOf(item) + 1}. ${item.kind}: ${item.movement || origin}`;
}

function showEvent() {
  const { item, items } = state;
  const namesFace = item && items.some(one => one.face > 1);
  const face = namesFace ? `Face ${item.face}. ` : "";
  write("title", title());
  write("span", item ? `${face}Frames ${item.onset}-${item.offset}, apex ${item.apex}.` : "");
  write("units", item?.estimate_in_words ? `${item.estimate_in_words} (estimated from movement).` : "");
  write("suggested", suggestion() || "none");
  write("coded-in-words", item?.units_in_words ?? "");

  const coded = element("coded");
  coded.disabled = !item;
  if (document.activeElement !== coded) coded.value = item?.action_units ?? "";
  for (const verdict of ["accepted", "rejected"]) element(verdict).ariaPressed = item?.verdict === verdict;
  for (const button of document.querySelectorAll("[data-field]")) {
    button.ariaPressed = String(item?.[button.dataset.field]) === button.textContent;
  }
}

function showHeader() {
  const { run, items, around } = state;
  const answered = items.filter(item => item.verdict).length;
  write("progress", around ? `${answered} of ${items.length} answered` : "");
  write("coder", run.coder ? `by ${run.coder}` : "");
  write("face-number", `Face ${state.face}`);
  element("videos").value = state.place;
  element("next-face").hidden = facesAt(state.place).length < 2;
  element("slow").ariaPressed = state.speed !== 1;
  element("play").ariaPressed = state.playing;
}

/** Bring the whole page up to date. */
export function show() {
  write("status", state.status);
  write("problem", state.problem);
  for (const id of ["timeline", "views"]) element(id).style.visibility = state.around ? "" : "hidden";
  eventOnScreen = chosenEvent();
  if (!state.run) return;
  showHeader();
  showEvent();
  if (state.around) {
    showStimulus(element("stimulus")); // first, as it takes room from the plots
    showFace();
    showPlots();
  } else {
    element("stimulus").pause();
    write("cursor", "");
    write("stretches", "");
  }
}
