// The page's state and keys. Actions run one after another, so that fast typing neither loses nor reorders answers.

import { drawFace } from "./face.js";
import { drawHeatmap, drawTimeline } from "./plots.js";

const $ = id => document.getElementById(id);
const SLOW_SPEED = 0.25, NEW_EVENT_S = 0.3, FURTHEST_DRIFT_S = 0.15;
const UNSEEN = { face: "Not analysed", upper: "Upper face not analysed", lower: "Lower face not analysed" };
const stimulus = $("stimulus"), drawn = {};
let run, place = 0, overview, around, item, cursor_s = 0, playing = false, speed = 1, queue = Promise.resolve();

async function ask(path, method = "GET", content) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  const response = await fetch(path, options).catch(() => { throw new Error("The server does not answer."); });
  const result = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(result.error ?? `The server refused (${response.status}).`);
  return result;
}

function complain(message) {
  Object.assign($("problem"), { textContent: message, hidden: !message });
}

function act(action) {
  const mine = queue = queue.then(() => complain("")).then(action).catch(error => complain(error.message)).then(() => {
    show();
    document.body.ariaBusy = queue !== mine;
  });
  document.body.ariaBusy = true;
}

const nearest = (times, time) => times.reduce((best, own, i) => Math.abs(own - time) < Math.abs(times[best] - time) ? i : best, 0);
const sample = () => nearest(around.time_s, cursor_s);
const inView = frame => frame >= around.rows[0][0] && frame <= around.rows.at(-1)[1];
const timeOf = frame => around.time_s.at(around.rows.findIndex(rows => rows[1] >= frame));
const suggestion = () => item?.suggested ?? "";

async function look(query) {
  const next = await ask(`${place}/window?${new URLSearchParams(query)}`);
  if (next.strip) await (next.picture = Object.assign(new Image(), { src: next.strip })).decode();
  around = next;
}

async function choose(next) {
  await look(next ? { onset: next.onset, offset: next.offset, regions: next.regions ?? "" } : { at: cursor_s });
  item = next;
  if (item) item.suggested ??= around.suggested;
  cursor_s = item ? timeOf(item.apex) : around.time_s[sample()];
}

async function open(next) {
  $("videos").value = place = (next + run.videos.length) % run.videos.length;
  [overview, around, item, cursor_s, playing] = [null, null, null, 0, false];
  stimulus.hidden = true;
  $("status").textContent = "Loading";
  overview = await ask(`${place}/overview`).finally(() => $("status").textContent = "");
  stimulus.hidden = !overview.stimulus;
  if (overview.stimulus) stimulus.src = `${place}/stimulus`;
  await choose(overview.items.find(one => !one.verdict) ?? overview.items[0]);
}

async function seek(time) {
  playing = false;
  if (time < around.time_s[1] || time > around.time_s.at(-2)) await look({ at: time });
  cursor_s = around.time_s[nearest(around.time_s, time)];
}

const move = by => seek(around.time_s[sample() + by] ?? cursor_s + by * 0.01);
const step = by => choose(overview.items[overview.items.indexOf(item) + by] ?? item);

async function stored(...request) {
  $("status").textContent = "Not saved";
  await ask(...request);
  $("status").textContent = "Saved";
}

// The page shows an answer only once it is on disk. Whatever is adjusted or labelled is thereby accepted.
async function answer(changes, target = item) {
  if (!target) return;
  const next = { ...target, verdict: "accepted", ...changes };
  await stored(`${place}/answers`, "PUT", next);
  item = Object.assign(target, next);
  if (!overview.items.includes(item)) overview.items.push(item);
  overview.items.sort((a, b) => a.onset - b.onset || a.offset - b.offset);
}

// The mark that is set wins; the other two give way.
function mark(name) {
  if (!item) return;
  const frame = around.rows[sample()][name === "offset" ? 1 : 0];
  const onset = name === "onset" ? frame : Math.min(item.onset, frame);
  const offset = name === "offset" ? frame : Math.max(item.offset, frame);
  const apex = name === "apex" ? frame : Math.min(Math.max(item.apex, onset), offset);
  const onset_s = onset === frame ? cursor_s : item.onset_s, offset_s = offset === frame ? cursor_s : item.offset_s;
  return answer({ onset, apex, offset, onset_s, offset_s });
}

async function add() {
  await look({ at: cursor_s });
  const [first, apex, last] = [0, 0.5, 1].map(share => nearest(around.time_s, cursor_s + share * NEW_EVENT_S));
  const span = { kind: "micro", onset: around.rows[first][0], apex: around.rows[apex][0], offset: around.rows[last][1] };
  await answer(span, { id: crypto.randomUUID(), emotion: "", onset_s: around.time_s[first], offset_s: around.time_s[last] });
  await choose(item);
}

async function takeBack() {
  if (!item?.verdict) return;
  await stored(`${place}/answers/${item.id}`, "DELETE");
  overview = await ask(`${place}/overview`);
  const { onset } = item.found ?? item, same = overview.items.find(one => one.id === item.id);
  await choose(same ?? overview.items[nearest(overview.items.map(one => one.onset), onset)]);
}

function cycleEmotion(by) {
  const all = ["", ...run.categories];
  return answer({ emotion: all.at((all.indexOf(item?.emotion) + by) % all.length) });
}

function play() {
  const own = playing = !playing && {};
  if (!own) return;
  let before = performance.now();
  requestAnimationFrame(function advance(now) {
    if (playing !== own) return;
    cursor_s += speed * Math.max(now - before, 0) / 1000;
    if (cursor_s > around.time_s.at(-1)) cursor_s = around.time_s[0];
    before = now;
    show();
    requestAnimationFrame(advance);
  });
}

const KEYS = {
  a: () => answer({}).then(() => step(1)),
  x: () => answer({ verdict: "rejected" }).then(() => step(1)),
  u: takeBack,
  n: add,
  m: () => answer({ kind: item?.kind === "micro" ? "macro" : "micro" }),
  i: () => mark("onset"),
  p: () => mark("apex"),
  o: () => mark("offset"),
  e: shift => cycleEmotion(shift ? -1 : 1),
  s: () => suggestion() && answer({ emotion: suggestion() }),
  l: () => speed = speed === 1 ? SLOW_SPEED : 1,
  " ": play,
  ArrowUp: () => step(-1),
  ArrowDown: () => step(1),
  ArrowLeft: shift => shift ? seek(cursor_s - 1) : move(-1),
  ArrowRight: shift => shift ? seek(cursor_s + 1) : move(1),
  "[": () => open(place - 1),
  "]": () => open(place + 1),
  ...Object.fromEntries([1, 2, 3, 4, 5].map(intensity => [intensity, () => answer({ intensity })])),
};
const press = (key, shift) => act(() => (around || "[]".includes(key)) ? KEYS[key](shift) : open(place));

function followWithStimulus() {
  const wanted = cursor_s - run.stimulus_start_s, during = wanted >= 0 && wanted <= stimulus.duration;
  stimulus.style.opacity = during ? 1 : 0.25;
  stimulus.playbackRate = speed;
  if (playing && during) stimulus.play().catch(() => {}); // a pause may overtake it
  else stimulus.pause();
  const off = Math.abs(stimulus.currentTime - wanted);
  if (during && (playing ? off > FURTHEST_DRIFT_S && !stimulus.seeking : off > 1e-3)) stimulus.currentTime = wanted;
}

function showViews() {
  const at = sample(), face = $("face"), pen = face.getContext("2d"), { picture, weights } = around;
  const marks = ["onset", "apex", "offset"].filter(name => item && inView(item[name]));
  drawn.timeline = drawTimeline($("timeline"), overview, item, cursor_s);
  drawn.heatmap = drawHeatmap($("heatmap"), around, Object.fromEntries(marks.map(name => [name, timeOf(item[name])])), cursor_s);
  pen.reset();
  if (weights) drawFace(face, name => weights[name][at]);
  if (picture) {
    const side = picture.height;
    pen.drawImage(picture, side * nearest(around.strip_s, cursor_s), 0, side, side, 0, 0, face.width, face.height);
  }
  $("cursor").textContent = `Cursor: frame ${around.rows[at][0]}, ${cursor_s.toFixed(2)} s.`;
  const frame = around.rows[at][0], holdsCursor = one => one.onset <= frame && frame <= one.offset;
  const unseen = overview.unusable.filter(holdsCursor).map(one => `${UNSEEN[one.part]}: ${one.reason}.`);
  $("stretches").textContent = [...unseen, ...overview.speech.filter(holdsCursor).map(() => "Speech.")].join(" ");
  if (!stimulus.hidden) followWithStimulus();
}

function show() {
  const items = overview?.items ?? [], pressed = (button, on) => button.ariaPressed = on;
  $("progress").textContent = `${items.filter(one => one.verdict).length} of ${items.length} answered`;
  $("title").textContent = item
    ? `${items.indexOf(item) + 1}. ${item.kind}: ${item.movement ?? (item.found ? "from an earlier run" : "added")}`
    : around ? "No events. N adds one at the cursor." : "";
  const face = item?.face && items.some(one => one.face > 1) ? `Face ${item.face}. ` : "";
  $("span").textContent = item ? `${face}Frames ${item.onset}-${item.offset}, apex ${item.apex}.` : "";
  $("units").textContent = item?.units_in_words ? `${item.units_in_words} (estimated from movement).` : "";
  $("suggested").textContent = suggestion() || "none";
  for (const verdict of ["accepted", "rejected"]) pressed($(verdict), item?.verdict === verdict);
  for (const button of document.querySelectorAll("[data-field]")) {
    pressed(button, String(item?.[button.dataset.field]) === button.textContent);
  }
  pressed($("slow"), speed !== 1);
  for (const id of ["timeline", "views"]) $(id).style.visibility = around ? "" : "hidden";
  if (around) showViews();
}

function choices(row, field, values) {
  for (const value of values) {
    const button = $(row).appendChild(Object.assign(document.createElement("button"), { textContent: value }));
    button.dataset.field = field;
    button.onclick = () => act(() => answer({ [field]: value }));
  }
}

function clickTimeline(x, y) {
  const under = drawn.timeline.itemAt(x, y);
  return under ? choose(under) : seek(drawn.timeline.timeAt(x));
}

addEventListener("keydown", event => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (!Object.hasOwn(KEYS, key) || event.ctrlKey || event.metaKey || (event.altKey && !"[]".includes(key))) return;
  event.preventDefault();
  // A held key may travel, but must not answer events that nobody has seen.
  if (!event.repeat || (key.startsWith("Arrow") && document.body.ariaBusy !== "true")) press(key, event.shiftKey);
});
addEventListener("resize", show);
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);
$("timeline").onclick = ({ offsetX, offsetY }) => act(() => clickTimeline(offsetX, offsetY));
$("heatmap").onclick = ({ offsetX }) => act(() => seek(drawn.heatmap.timeAt(offsetX)));
$("videos").onchange = ({ target: { value } }) => act(() => open(+value));
stimulus.onloadedmetadata = show;
stimulus.onerror = () => complain("This browser cannot play the stimulus video; convert it to MP4 or WebM.");

act(async () => {
  run = await ask("run");
  $("videos").append(...run.videos.map((video, i) => new Option(video, i)));
  choices("emotions", "emotion", run.categories);
  choices("intensities", "intensity", [1, 2, 3, 4, 5]);
  await open(0);
});
