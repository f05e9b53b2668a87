// Answers. The page shows one only once it is on disk, and whatever is adjusted or labelled is thereby accepted.

import { choose, openRecording, roam, windowOf } from "./navigation.js";
import { ask, Conflict, NoReply } from "./server.js";
import { facesAt, frameAt, holds, nearest, ownItems, recall, remember, secondsOf, state } from "./state.js";
import { show } from "./view.js";

const NEW_EVENT_S = 0.3; // a usual micro-expression
const MOST_UNDOS = 500; // which fit well within a tab's storage
const EDITABLE = ["verdict", "kind", "onset", "apex", "offset", "emotion", "intensity"];

const fetchItems = async () => (await ask(`${state.place}/items`)).items;

/** Show the recording's new `items`, and stay with the event that has this `id`. */
async function adopt(items, id) {
  const known = new Set(state.items.map(item => item.id));
  // An answer that was taken back may uncover its event, under another id.
  const item = items.find(one => one.id === id) ?? items.find(one => id && !one.verdict && !known.has(one.id));
  state.items = items;
  state.item = items.find(one => one.id === state.item?.id) ?? null;
  if (item) await choose(item, state.frame);
  else await roam();
}

/** Show what other tabs have saved meanwhile. */
export async function catchUp() {
  const items = await fetchItems();
  if (state.item) await adopt(items, state.item.id);
  else state.items = items;
}

/** Send an edit. If its reply is lost, what the server holds tells whether it was saved. */
async function send(id, seen, wanted) {
  const answers = `${state.place}/answers`;
  try {
    return await (wanted ? ask(answers, "PUT", { ...wanted, seen }) : ask(`${answers}/${id}`, "DELETE", { seen }));
  } catch (error) {
    if (!(error instanceof NoReply)) throw error;
    const items = await fetchItems();
    const after = items.find(item => item.id === id && item.verdict) ?? null;
    const asWanted = EDITABLE.every(name => after?.[name] === wanted?.[name]);
    const unitsAsWanted = wanted?.action_units === seen.action_units || after?.action_units !== seen.action_units;
    if (!asWanted || !unitsAsWanted) throw new Error("The answer did not reach the server. Give it again.");
    return { before: seen.verdict ? seen : null, after, items, notes: [] };
  }
}

/** Replace the answer `id`, which the page knew as `seen`, with `wanted`, or with nothing. Gives the server's reply. */
async function save(id, seen, wanted) {
  state.status = "Saving";
  show();
  try {
    const reply = await send(id, seen, wanted);
    Object.assign(state, { status: "Saved", problem: reply.notes.join(" ") });
    return reply;
  } catch (error) {
    state.status = "Not saved";
    await catchUp().catch(() => {}); // the first error says more
    throw error;
  }
}

/** Save an edit, so that it can be undone, and show it. */
async function edit(id, seen, wanted) {
  const { before, after, items } = await save(id, seen, wanted);
  const done = [...recall("done") ?? [], { place: state.place, id, before, after }];
  remember("done", done.slice(-MOST_UNDOS));
  await adopt(items, id);
}

/** Undo this tab's last edit, and go to its event. */
export async function undo() {
  const done = recall("done") ?? [];
  if (!done.length) throw new Error("There is nothing to undo in this tab. Delete takes an answer back.");
  const { place, id, before, after } = done.pop();
  if (place !== state.place) await openRecording(place);
  const { items } = await save(id, after ?? {}, before).catch(error => {
    if (error instanceof Conflict) remember("done", done); // it can never be undone, and must not block the rest
    throw error;
  });
  remember("done", done);
  await adopt(items, id);
}

/** Accept the chosen event, with these `changes` to its fields. */
export function answer(changes = {}) {
  const { item } = state;
  return edit(item.id, item, { ...item, verdict: "accepted", ...changes });
}

/** Remove the chosen event's answer. An event that the reviewer added goes with it. */
export async function takeBack() {
  const { item } = state;
  if (item.verdict) await edit(item.id, item, null);
}

/** Put the chosen event's onset, apex or offset, as `name` says, at the cursor. The other two give way. */
export function mark(name) {
  const { item, frame } = state;
  const onset = name === "onset" ? frame : Math.min(item.onset, frame);
  const offset = name === "offset" ? frame : Math.max(item.offset, frame);
  const apex = name === "apex" ? frame : Math.min(Math.max(item.apex, onset), offset);
  return answer({ onset, apex, offset });
}

/** Give the chosen event the next emotion (`by` is 1) or the one before (-1). */
export function cycleEmotion(by) {
  const emotions = ["", ...state.run.categories];
  const next = (emotions.indexOf(state.item.emotion) + by) % emotions.length;
  return answer({ emotion: emotions.at(next) });
}

/** Whose face the cursor is on. Where one face is followed, its number changes only at a cut to another person. */
function faceAtCursor() {
  if (facesAt(state.place).length) return state.face;
  const apexes = state.items.map(item => item.apex);
  return state.items[nearest(apexes, state.frame)]?.face ?? 1;
}

/** Add a micro-expression that starts at the cursor, unless the reviewer has added one there already. */
export async function add() {
  const onset = state.frame;
  const isAdded = item => !item.found && item.verdict === "accepted" && item.kind === "micro";
  const earlier = ownItems().find(item => isAdded(item) && holds(item, onset));
  if (earlier) return choose(earlier, onset);
  const around = await windowOf({ onset, offset: onset });
  const onset_s = secondsOf(onset, around);
  const apex = frameAt(onset_s + NEW_EVENT_S / 2, around);
  const offset = frameAt(onset_s + NEW_EVENT_S, around);
  const id = crypto.randomUUID();
  const blank = { emotion: "", intensity: null, action_units: "" };
  await edit(id, {}, { id, verdict: "accepted", kind: "micro", onset, apex, offset, face: faceAtCursor(), ...blank });
}
