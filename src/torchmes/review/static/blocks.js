// Faces arrive in blocks of consecutive frames: a strip of crops for a video, and weights for a log.

import { ask } from "./server.js";

const MOST_BLOCKS = 400; // about 50 MB of JPEG; a loop of 15 s at 200 frames/s still fits
const blocks = new Map(); // promises, with the most recently used last

async function fetchBlock(path, first) {
  const block = { ...await ask(path), first };
  if (block.strip) {
    block.picture = Object.assign(new Image(), { src: block.strip });
    await block.picture.decode();
  }
  return block;
}

/** The block that holds `frame` of `face`, in the recording at `place` whose timeline is `overview`. */
export function blockOf({ place, face, overview, frame }) {
  const number = Math.floor(frame / overview.block_frames);
  const path = `${place}/faces/${number}?face=${face}`;
  const block = blocks.get(path) ?? fetchBlock(path, number * overview.block_frames);
  block.catch(() => blocks.delete(path)); // so that it is asked for again
  blocks.delete(path);
  blocks.set(path, block);
  if (blocks.size > MOST_BLOCKS) blocks.delete(blocks.keys().next().value);
  return block;
}
