// A line drawing that replays blendshapes. It faces the viewer, so the person's left is on the right.
// All numbers are pixels from the middle of the face, chosen by eye. One before a weight is its reach at a weight of 1.

const INK = "#333", SKIN = "#f6e7d8", LIPS = "#d98c8c", MOUTH = "#522";
const MOUTH_Y = 62, EYE_Y = -28;
const CREASE_GAIN = 3; // a crease is fully drawn at a third of its weight

function draw(pen, path, fill = null) {
  if (fill) {
    pen.fillStyle = fill;
    pen.fill(new Path2D(path));
  }
  pen.stroke(new Path2D(path));
}

function drawCrease(pen, path, weight) {
  pen.globalAlpha = Math.min(CREASE_GAIN * weight, 1);
  draw(pen, path);
  pen.globalAlpha = 1;
}

/** One side of the face: `own` gives a channel's weight there, and `x` a place that far from the middle. */
function sideOf(weight, letter) {
  const way = letter === "L" ? 1 : -1;
  return { letter, own: name => weight(name + letter), x: outward => way * outward };
}

const jawShift = weight => 22 * (weight("JawSidewaysLeft") - weight("JawSidewaysRight"));

function drawHead(pen, weight) {
  const chin = 118 + 26 * weight("JawDrop") + 8 * weight("JawThrust");
  const jaw = jawShift(weight);
  const cheek = letter => 92 + 30 * weight(`CheekPuff${letter}`) - 24 * weight(`CheekSuck${letter}`);
  const skull = "M-92 -20C-92 -150 92 -150 92 -20";
  const leftJaw = `C${cheek("L")} 70 ${jaw + 50} ${chin} ${jaw} ${chin}`;
  const rightJaw = `C${jaw - 50} ${chin} ${-cheek("R")} 70 -92 -20Z`;
  draw(pen, skull + leftJaw + rightJaw, SKIN);
  drawCrease(pen, `M${jaw - 14} ${chin - 18}q14 -9 28 0`, weight("ChinRaiserB"));
}

function drawBrow(pen, { own, x }) {
  const frown = own("BrowLowerer");
  const inner = -56 - 26 * own("InnerBrowRaiser") + 18 * frown;
  const outer = -55 - 26 * own("OuterBrowRaiser") + 6 * frown;
  const arch = (inner + outer) / 2 - 11;
  draw(pen, `M${x(16 - 9 * frown)} ${inner}Q${x(42)} ${arch} ${x(66)} ${outer}`);
}

function drawEye(pen, { own, x }) {
  const lowerLid = 13 - 14 * Math.max(own("LidTightener"), own("CheekRaiser"));
  const openLid = -18 - 16 * own("UpperLidRaiser");
  const upperLid = openLid + (lowerLid - openLid) * own("EyesClosed");
  const eye = `M${x(20)} ${EYE_Y}q${x(20)} ${upperLid} ${x(40)} 0q${x(-20)} ${lowerLid} ${x(-40)} 0`;
  draw(pen, eye, "#fff");

  const pupilX = x(40) + 12 * (own("EyesLookLeft") - own("EyesLookRight"));
  const pupilY = EYE_Y - 1 + 8 * (own("EyesLookDown") - own("EyesLookUp"));
  pen.save();
  pen.clip(new Path2D(eye));
  draw(pen, `M${pupilX - 5} ${pupilY}a5 5 0 1 0 10 0a5 5 0 1 0 -10 0`, INK);
  pen.restore();
  drawCrease(pen, `M${x(34)} ${4 - 12 * own("CheekRaiser")}q${x(17)} -8 ${x(32)} 0`, own("CheekRaiser"));
}

function drawNose(pen, { own, x }) {
  const wrinkle = own("NoseWrinkler");
  draw(pen, `M0 27Q${x(10)} 27 ${x(17)} ${20 - 16 * wrinkle}`);
  drawCrease(pen, `M${x(5)} -14l${x(9)} 6M${x(5)} -6l${x(10)} 6`, wrinkle);
}

function mouthCorner(weight, { letter, own, x }, shift) {
  const wider = 16 * own("LipCornerPuller") + 22 * own("LipStretcher") + 9 * own("Dimpler");
  const narrower = 22 * own("LipPucker") + 10 * own("LipTightener") + 14 * weight(`LipFunneler${letter}T`);
  const y = MOUTH_Y - 28 * own("LipCornerPuller") + 24 * own("LipCornerDepressor");
  return `${shift + x(34 + wider - narrower)} ${y}`;
}

function drawMouth(pen, weight, sides) {
  const both = (name, lip = "") => (weight(`${name}L${lip}`) + weight(`${name}R${lip}`)) / 2;
  const shift = 22 * (weight("MouthLeft") - weight("MouthRight"));
  const corners = sides.map(side => mouthCorner(weight, side, shift));
  sides.forEach(({ own, x }, place) => drawCrease(pen, `M${corners[place]}m${x(6)} -6q${x(4)} 6 0 12`, own("Dimpler")));

  const parted = Math.max(weight("JawDrop") - weight("LipsToward"), 0);
  const top = MOUTH_Y - 30 * both("UpperLipRaiser") - 12 * weight("ChinRaiserT") - 12 * both("LipFunneler", "T");
  const lowered = MOUTH_Y + 64 * parted + 26 * both("LowerLipDepressor") - 22 * weight("ChinRaiserB");
  const bottom = Math.max(top, lowered);
  const thickness = lip => 14 * Math.max(1 - both("LipPressor") - both("LipSuck", lip) + both("LipPucker"), 0);
  const [left, right] = corners;
  const outline = (up, down) => `M${right}Q${shift} ${up} ${left}Q${shift + jawShift(weight)} ${down} ${right}`;
  draw(pen, outline(top - thickness("T"), bottom + thickness("B")), LIPS);
  draw(pen, outline(top, bottom), MOUTH);
}

/** Draw a face with the fresh `pen` of a canvas. `weight` gives a channel's value, from 0 to 1, by its name. */
export function drawFace(pen, weight) {
  pen.translate(pen.canvas.width / 2, pen.canvas.height / 2 - 12);
  Object.assign(pen, { strokeStyle: INK, lineWidth: 2.5, lineCap: "round", lineJoin: "round" });
  const sides = [sideOf(weight, "L"), sideOf(weight, "R")];
  drawHead(pen, weight);
  for (const side of sides) {
    drawBrow(pen, side);
    drawEye(pen, side);
    drawNose(pen, side);
  }
  drawMouth(pen, weight, sides);
}
