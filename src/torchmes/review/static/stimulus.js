// The video that was watched, in step with the cursor.

import { secondsOf, state } from "./state.js";

const FURTHEST_DRIFT_S = 0.15; // while playing; seeking more often than this makes it stutter
const SAME_TIME_S = 1e-3;

/** Show in the element `video` what the person saw at the cursor. It is dimmed before its start and after its end. */
export function showStimulus(video) {
  video.hidden = !state.overview.stimulus;
  if (video.hidden) return;
  const source = `${state.place}/stimulus`;
  if (video.getAttribute("src") !== source) video.src = source;

  const wanted_s = secondsOf(state.frame) - state.run.stimulus_start_s;
  const isOn = wanted_s >= 0 && wanted_s <= video.duration;
  video.style.opacity = isOn ? 1 : 0.25;
  video.playbackRate = state.speed;
  if (state.playing && isOn) video.play().catch(() => {}); // a pause may overtake it
  else video.pause();

  const drift_s = Math.abs(video.currentTime - wanted_s);
  const mustSeek = state.playing ? drift_s > FURTHEST_DRIFT_S && !video.seeking : drift_s > SAME_TIME_S;
  if (isOn && mustSeek) video.currentTime = wanted_s;
}
