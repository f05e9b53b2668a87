// Moving the cursor. It moves only once its frame's picture is here, so the two always agree.

import { blockOf } from "./blocks.js";
import { ask } from "./server.js";
import { facesAt, frameAt, holds, nearest, ownItems, recall, remember, secondsOf, state } from "./state.js";

/** The frames and heatmap around `query`: an event's `onset`, `offset` and `regions`, or the second `at`. */
export async function windowOf(query, face = state.face) {
  const path = `${state.place}/window?${new URLSearchParams({ ...query, face })}`;
  return state.around?.path === path ? state.around : { ...await ask(path), path };
}

/** Take on the `changes` to the state, together with the picture that they call for. */
export async function arrive(changes) {
  const block = await blockOf({ ...state, ...changes });
  Object.assign(state, changes, { block });
}

async function overviewOf(face) {
  return face === state.face && state.overview ? state.overview : ask(`${state.place}/overview?face=${face}`);
}

/** Make `item` the event that keys act on. The cursor goes to `frame` if that is near it, and else to its apex. */
export async function choose(item, frame = item.apex) {
  const face = facesAt(state.place).includes(item.face) ? item.face : state.face;
  const overview = await overviewOf(face);
  const around = await windowOf({ onset: item.onset, offset: item.offset, regions: item.regions ?? "" }, face);
  const wanted = around.frames.includes(frame) ? frame : item.apex;
  await arrive({ face, overview, around, item, frame: around.frames[nearest(around.frames, wanted)] });
}

/** Put the cursor at `frame` of `face`, with no event chosen. */
export async function roam(frame = state.frame, face = state.face) {
  const overview = await overviewOf(face);
  const around = await windowOf({ onset: frame, offset: frame }, face);
  await arrive({ face, overview, around, item: null, frame: around.frames[nearest(around.frames, frame)] });
}

/** Move the cursor to `frame`. It lets go of an event whose surroundings it leaves, and takes up one that it enters. */
export async function moveTo(frame) {
  state.playing = false;
  const isNear = state.around.frames.includes(frame);
  if (isNear && state.item) return arrive({ frame });
  const entered = ownItems().findLast(item => holds(item, frame) && !holds(item, state.frame));
  if (entered) return choose(entered, frame);
  return isNear ? arrive({ frame }) : roam(frame);
}

/** Move the cursor one source frame on (`by` is 1) or back (-1). */
export async function stepFrame(by) {
  const { frames, before, after } = state.around;
  const next = frames[frames.indexOf(state.frame) + by] ?? (by > 0 ? after : before);
  if (next !== null) await moveTo(next);
}

/** The frame nearest to `time_s`, anywhere in the recording. */
export async function findFrame(time_s) {
  const { frame_s } = state.around;
  const isNear = frame_s[0] <= time_s && time_s <= frame_s.at(-1);
  return frameAt(time_s, isNear ? state.around : await windowOf({ at: time_s }));
}

/** Move the cursor a second on (`by` is 1) or back (-1), or across a longer stretch that has no frames. */
export async function stepSecond(by) {
  const frame = await findFrame(secondsOf(state.frame) + by);
  await (frame === state.frame ? stepFrame(by) : moveTo(frame));
}

/** Choose the next event (`by` is 1) or the one before (-1). */
export async function stepEvent(by) {
  let next;
  if (state.item) next = state.items[state.items.indexOf(state.item) + by];
  else if (by > 0) next = ownItems().find(item => item.offset >= state.frame);
  else next = ownItems().findLast(item => item.onset <= state.frame);
  if (next) await choose(next);
}

/** Choose the next event without an answer, going round to the recording's start. Stay if there is none. */
export async function nextUnanswered() {
  const here = state.items.indexOf(state.item);
  const inTurn = [...state.items.slice(here + 1), ...state.items.slice(0, here + 1)];
  const next = inTurn.find(item => !item.verdict);
  if (next) await choose(next);
}

/** Show the recording's next face at the same frame. */
export async function nextFace() {
  const faces = facesAt(state.place);
  if (faces.length > 1) await roam(state.frame, faces[(faces.indexOf(state.face) + 1) % faces.length]);
}

/** Open the recording at `place`, at the `position` that `keepPosition` kept, or else at its first open event. */
export async function openRecording(place, position = null) {
  const count = state.run.videos.length;
  state.place = (place + count) % count;
  state.face = position?.face ?? facesAt(state.place)[0] ?? 1;
  Object.assign(state, { overview: null, around: null, items: [], item: null, playing: false });
  state.items = (await ask(`${state.place}/items`)).items;
  if (position) {
    const item = state.items.find(({ id }) => id === position.id);
    return item ? choose(item, position.frame) : roam(position.frame);
  }
  const first = state.items.find(item => !item.verdict) ?? state.items[0];
  return first ? choose(first) : roam(0);
}

/** Note where the tab is, for after a reload. */
export function keepPosition() {
  const { place, face, frame, item, around } = state;
  if (around) remember("position", { place, face, frame, id: item?.id });
}

/** Open the review where this tab last was. */
export function resume() {
  const position = recall("position");
  return openRecording(position?.place ?? 0, position);
}
