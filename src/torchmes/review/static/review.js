// What each key, button and click does.

import { add, answer, catchUp, cycleEmotion, mark, takeBack, undo } from "./editing.js";
import * as go from "./navigation.js";
import { act, actOnEvent, isBusy, togglePlaying } from "./queue.js";
import { ask } from "./server.js";
import { frameAt, state, suggestion } from "./state.js";
import { element, eventOnScreen, plots, show } from "./view.js";

const SLOW_SPEED = 0.25;
const INTENSITIES = [1, 2, 3, 4, 5];
const coded = element("coded");

async function judge(verdict) {
  await answer({ verdict });
  await go.nextUnanswered();
}

// Each of these gets whether Shift is held.
const EVENT_KEYS = {
  a: () => judge("accepted"),
  x: () => judge("rejected"),
  Delete: takeBack,
  Backspace: takeBack,
  m: () => answer({ kind: state.item.kind === "micro" ? "macro" : "micro" }),
  i: () => mark("onset"),
  p: () => mark("apex"),
  o: () => mark("offset"),
  e: shift => cycleEmotion(shift ? -1 : 1),
  s: () => suggestion() && answer({ emotion: suggestion() }),
  ...Object.fromEntries(INTENSITIES.map(intensity => [intensity, () => answer({ intensity })])),
};
const CURSOR_KEYS = {
  u: undo,
  n: add,
  f: go.nextFace,
  l: () => { state.speed = state.speed === 1 ? SLOW_SPEED : 1; },
  " ": togglePlaying,
  Escape: () => go.roam(),
  ArrowUp: () => go.stepEvent(-1),
  ArrowDown: () => go.stepEvent(1),
  ArrowLeft: shift => shift ? go.stepSecond(-1) : go.stepFrame(-1),
  ArrowRight: shift => shift ? go.stepSecond(1) : go.stepFrame(1),
};
const RECORDING_KEYS = { "[": -1, "]": 1 };

/** Like `act`, for an `action` within the recording that is on screen now. One that did not open is tried again. */
function actInRecording(action) {
  const meant = state.around && state.place;
  act(() => {
    if (!state.around) return start();
    return meant === state.place ? action() : null;
  });
}

function press(key, shift = false) {
  if (key === "c") coded.focus();
  else if (key in RECORDING_KEYS) act(() => go.openRecording(state.place + RECORDING_KEYS[key]));
  else if (key in EVENT_KEYS) actOnEvent(() => EVENT_KEYS[key](shift));
  else actInRecording(() => CURSOR_KEYS[key](shift));
}

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const isOurs = key === "c" || [EVENT_KEYS, CURSOR_KEYS, RECORDING_KEYS].some(keys => Object.hasOwn(keys, key));
  // Some keyboards type brackets with Alt or AltGr.
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && !(key in RECORDING_KEYS));
  if (!isOurs || isShortcut || event.target === coded) return;
  event.preventDefault();
  // A held key may travel, but must not answer events that nobody has seen.
  if (!event.repeat || (key.startsWith("Arrow") && !isBusy())) press(key, event.shiftKey);
}

function clickTimeline({ offsetX, offsetY }) {
  if (!state.around) return;
  const under = plots.timeline.itemAt(offsetX, offsetY);
  const time_s = plots.timeline.timeAt(offsetX);
  actInRecording(async () => {
    const item = state.items.find(({ id }) => id === under?.id); // a save may have renewed the list
    await (item ? go.choose(item) : go.roam(await go.findFrame(time_s)));
  });
}

function clickHeatmap({ offsetX }) {
  if (!state.around) return;
  const frame = frameAt(plots.heatmap.timeAt(offsetX));
  actInRecording(() => go.moveTo(frame));
}

/** Typed action units are saved when their field is left, unless Escape leaves it. */
function watchCodedUnits() {
  let typedFor = null;
  let atFirst = "";
  coded.onfocus = () => {
    typedFor = eventOnScreen;
    atFirst = coded.value;
    coded.select();
  };
  coded.onkeydown = ({ key }) => {
    if (key === "Escape") typedFor = null;
    if (key === "Escape" || key === "Enter") coded.blur();
  };
  coded.onblur = () => {
    const action_units = coded.value;
    if (typedFor && action_units !== atFirst) actOnEvent(() => answer({ action_units }), typedFor);
    else show();
  };
}

function addChoices(row, field, values) {
  for (const value of values) {
    const button = document.createElement("button");
    button.textContent = value;
    button.dataset.field = field;
    button.onclick = () => actOnEvent(() => answer({ [field]: value }));
    element(row).append(button);
  }
}

async function start() {
  if (state.run) return go.openRecording(state.place);
  state.run = await ask("run");
  element("videos").append(...state.run.videos.map((video, place) => new Option(video, place)));
  addChoices("emotions", "emotion", state.run.categories);
  addChoices("intensities", "intensity", INTENSITIES);
  await go.resume();
}

addEventListener("keydown", onKey);
addEventListener("resize", show);
addEventListener("focus", () => state.around && !isBusy() && act(catchUp));
addEventListener("pagehide", go.keepPosition);
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
element("timeline").onclick = clickTimeline;
element("heatmap").onclick = clickHeatmap;
element("videos").onchange = ({ target }) => {
  const place = Number(target.value);
  act(() => go.openRecording(place));
};
element("stimulus").onloadedmetadata = show;
element("stimulus").onerror = () => {
  state.problem = "This browser cannot play the stimulus video; convert it to MP4 or WebM.";
  show();
};
watchCodedUnits();
act(start);
