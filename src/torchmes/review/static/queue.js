// Actions run one after another, so that fast typing neither loses nor reorders answers.

import { keepPosition } from "./navigation.js";
import { advance } from "./playing.js";
import { state } from "./state.js";
import { chosenEvent, element, eventOnScreen, show } from "./view.js";

let queue = Promise.resolve();
let waiting = 0;
let isLooping = false;

/** Whether an action of the user's has yet to end. */
export const isBusy = () => waiting > 0;

function enqueue(step) {
  queue = queue.then(step).catch(error => {
    Object.assign(state, { problem: error.message, playing: false });
  }).then(show);
  return queue;
}

function countWaiting(change) {
  waiting += change;
  document.body.ariaBusy = isBusy();
  element("loading").hidden = !isBusy();
}

/** Run `action` once those before it have ended, and show the result or the error. */
export async function act(action) {
  state.problem = "";
  countWaiting(1);
  await enqueue(() => {
    const done = action();
    show(); // opening a recording clears the page at once
    return done;
  });
  keepPosition();
  countWaiting(-1);
}

/** Like `act`, for an `action` on the chosen event. It is dropped unless that is still the one that was `meant`. */
export function actOnEvent(action, meant = eventOnScreen) {
  return act(() => {
    if (!meant && !chosenEvent()) throw new Error("No event is chosen. Click one, or press ↓.");
    if (meant !== chosenEvent()) throw new Error("A key was ignored, as this event was not on screen yet.");
    return action();
  });
}

async function playOn() {
  isLooping = true;
  while (state.playing) {
    const now_ms = await new Promise(requestAnimationFrame);
    await enqueue(() => state.playing && advance(now_ms));
  }
  isLooping = false;
}

/** Start playing, or stop. */
export function togglePlaying() {
  state.playing = !state.playing;
  if (!isLooping) playOn();
}
