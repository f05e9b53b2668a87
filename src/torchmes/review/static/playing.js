// Playing: a chosen event's surroundings in a loop, and otherwise on through the recording.

import { blockOf } from "./blocks.js";
import { arrive, roam } from "./navigation.js";
import { frameAt, secondsOf, state } from "./state.js";

// Where pictures arrive late, playing slows down, as skipping them could hide a micro-expression.
const LONGEST_STEP_S = 0.05;
let clock = { time_s: 0, frame: null, at_ms: 0 }; // it runs between frames, too

/** Move the cursor on by the time that has passed until `now_ms`. */
export async function advance(now_ms) {
  if (clock.frame !== state.frame) clock = { time_s: secondsOf(state.frame), frame: state.frame, at_ms: now_ms };
  const passed_s = Math.min((now_ms - clock.at_ms) / 1000, LONGEST_STEP_S);
  let time_s = clock.time_s + state.speed * passed_s;
  const { frame_s, after } = state.around;
  if (time_s <= frame_s.at(-1)) {
    await arrive({ frame: frameAt(time_s) });
  } else if (state.item) {
    time_s = frame_s[0];
    await arrive({ frame: frameAt(time_s) });
  } else if (after !== null) {
    await roam(after);
    time_s = secondsOf(after);
  } else {
    state.playing = false;
  }
  clock = { time_s, frame: state.frame, at_ms: now_ms };
  const ahead = state.frame + state.overview.block_frames;
  if (ahead <= state.around.frames.at(-1)) blockOf({ ...state, frame: ahead });
}
