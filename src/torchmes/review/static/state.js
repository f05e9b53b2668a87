// All that the page shows. An action changes it in one step, once everything that it needs has arrived.

export const state = {
  run: null,      // what holds for the whole review
  place: 0,       // the recording's number
  face: 1,        // whose timeline and picture are shown
  overview: null, // that face's timeline
  items: [],      // the recording's events and answers, of all faces
  item: null,     // the one that keys act on
  around: null,   // the frames near the cursor, and their heatmap; null while no recording is open
  frame: 0,       // the cursor, as a source frame
  block: null,    // the faces of a few frames, the cursor's among them
  playing: false,
  speed: 1,
  status: "",     // of the last answer
  problem: "",
};

/** The face numbers of the recording at `place`. There are none unless each person has events of their own. */
export const facesAt = place => state.run.faces[place];

/** The items of the face that is shown. */
export function ownItems() {
  const byFace = facesAt(state.place).length > 0;
  return state.items.filter(item => !byFace || item.face === state.face);
}

/** Whether an event or stretch `span` includes `frame`. */
export const holds = (span, frame) => span.onset <= frame && frame <= span.offset;

/** The position of the number among `values` that is nearest to `wanted`. */
export function nearest(values, wanted) {
  let best = 0;
  values.forEach((value, place) => {
    if (Math.abs(value - wanted) < Math.abs(values[best] - wanted)) best = place;
  });
  return best;
}

/** The time of `frame`, which lies within `around`. */
export const secondsOf = (frame, around = state.around) => around.frame_s[nearest(around.frames, frame)];

/** The frame within `around` that is nearest to `time_s`. */
export const frameAt = (time_s, around = state.around) => around.frames[nearest(around.frame_s, time_s)];

/** The emotion that is most like the chosen event's movement, or "". */
export const suggestion = () => state.item ? state.item.suggested ?? state.around.suggested : "";

// The tab's own storage outlives a reload. The path is in the key, so that another review starts afresh.
const storageKey = name => `${location.pathname}${name}`;

/** Keep `value` under `name` for as long as this tab lives. */
export const remember = (name, value) => sessionStorage.setItem(storageKey(name), JSON.stringify(value));

/** What was remembered under `name`, or null. */
export const recall = name => JSON.parse(sessionStorage.getItem(storageKey(name)));
