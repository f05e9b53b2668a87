// A line drawing that replays blendshapes. It faces the viewer, so the person's left is on the right.

const INK = "#333", SKIN = "#f6e7d8";

export function drawFace(canvas, weight) {
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.translate(canvas.width / 2, canvas.height / 2 - 12);
  Object.assign(pen, { strokeStyle: INK, lineWidth: 2.5, lineCap: "round", lineJoin: "round" });
  const draw = (path, fill, opacity = 1) => {
    pen.globalAlpha = Math.min(opacity, 1);
    if (fill) { pen.fillStyle = fill; pen.fill(new Path2D(path)); }
    pen.stroke(new Path2D(path));
    pen.globalAlpha = 1;
  };
  const both = (name, end = "") => (weight(`${name}L${end}`) + weight(`${name}R${end}`)) / 2;
  const chin = 118 + 26 * weight("JawDrop") + 8 * weight("JawThrust");
  const jaw = 22 * (weight("JawSidewaysLeft") - weight("JawSidewaysRight"));
  const cheek = side => 92 + 30 * weight(`CheekPuff${side}`) - 24 * weight(`CheekSuck${side}`);
  draw(`M-92 -20C-92 -150 92 -150 92 -20C${cheek("L")} 70 ${jaw + 50} ${chin} ${jaw} ${chin}
        C${jaw - 50} ${chin} ${-cheek("R")} 70 -92 -20Z`, SKIN);

  const shift = 22 * (weight("MouthLeft") - weight("MouthRight")), corners = {};
  for (const [side, way] of [["L", 1], ["R", -1]]) {
    const own = name => weight(name + side), x = amount => way * amount;
    const frown = own("BrowLowerer"), inner = -56 - 26 * own("InnerBrowRaiser") + 18 * frown;
    const outer = -55 - 26 * own("OuterBrowRaiser") + 6 * frown;
    draw(`M${x(16 - 9 * frown)} ${inner}Q${x(42)} ${(inner + outer) / 2 - 11} ${x(66)} ${outer}`);

    const lower = 13 - 14 * Math.max(own("LidTightener"), own("CheekRaiser")), open = -18 - 16 * own("UpperLidRaiser");
    const eye = `M${x(20)} -28q${x(20)} ${open + (lower - open) * own("EyesClosed")} ${x(40)} 0q${x(-20)} ${lower} ${x(-40)} 0`;
    draw(eye, "#fff");
    pen.save();
    pen.clip(new Path2D(eye));
    const look = [own("EyesLookLeft") - own("EyesLookRight"), own("EyesLookDown") - own("EyesLookUp")];
    draw(`M${x(40) + 12 * look[0] - 5} ${-29 + 8 * look[1]}a5 5 0 1 0 10 0a5 5 0 1 0 -10 0`, INK);
    pen.restore();
    draw(`M${x(34)} ${4 - 12 * own("CheekRaiser")}q${x(17)} -8 ${x(32)} 0`, null, 3 * own("CheekRaiser"));

    const sneer = own("NoseWrinkler");
    draw(`M0 27Q${x(10)} 27 ${x(17)} ${20 - 16 * sneer}`);
    draw(`M${x(5)} -14l${x(9)} 6M${x(5)} -6l${x(10)} 6`, null, 3 * sneer);

    const wide = 16 * own("LipCornerPuller") + 22 * own("LipStretcher") + 9 * own("Dimpler");
    const narrow = 22 * own("LipPucker") + 10 * own("LipTightener") + 14 * weight(`LipFunneler${side}T`);
    corners[side] = `${shift + x(34 + wide - narrow)} ${62 - 28 * own("LipCornerPuller") + 24 * own("LipCornerDepressor")}`;
    draw(`M${corners[side]}m${x(6)} -6q${x(4)} 6 0 12`, null, 3 * own("Dimpler"));
  }
  const parted = Math.max(weight("JawDrop") - weight("LipsToward"), 0);
  const top = 62 - 30 * both("UpperLipRaiser") - 12 * weight("ChinRaiserT") - 12 * both("LipFunneler", "T");
  const bottom = Math.max(top, 62 + 64 * parted + 26 * both("LowerLipDepressor") - 22 * weight("ChinRaiserB"));
  const lip = end => 14 * Math.max(1 - both("LipPressor") - both("LipSuck", end) + both("LipPucker"), 0);
  const mouth = (up, down) => `M${corners.R}Q${shift} ${up} ${corners.L}Q${shift + jaw} ${down} ${corners.R}`;
  draw(mouth(top - lip("T"), bottom + lip("B")), "#d98c8c");
  draw(mouth(top, bottom), "#522");
  draw(`M${jaw - 14} ${chin - 18}q14 -9 28 0`, null, 3 * weight("ChinRaiserB"));
}
