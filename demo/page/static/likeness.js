// In Layers, lights up the spots that the layer finds like the one pointed at. The server sends a
// short vector for each patch of each picture, so that this keeps up with the pointer.
import { show } from "./controls.js";
import { on, shareOf } from "./dom.js";

const UNLIKE = 0.1; // cosines
const ALIKE = 0.65;

let vectors = new Map(); // by address; null until they have arrived
let pointed;

const plates = () => [...document.querySelectorAll("[data-vectors]")];
const boxOf = (plate) => plate.dataset.box.split(" ").map(Number);

const holds = (plate, point) => point.every((share, axis) => share >= boxOf(plate)[axis] && share <= boxOf(plate)[axis + 2]);

function vectorAt(plate, [x, y]) {
  const all = vectors.get(plate.dataset.vectors);
  const side = Number(plate.dataset.patches);
  const [left, top, right, bottom] = boxOf(plate);
  if (!all || !holds(plate, [x, y])) return null;
  const [column, row] = [(x - left) / (right - left), (y - top) / (bottom - top)].map((share) => Math.min(side - 1, Math.floor(share * side)));
  const width = all.length / side ** 2;
  return all.subarray((row * side + column) * width, (row * side + column + 1) * width);
}

function light(plate, wanted) {
  const canvas = plate.querySelector("canvas");
  const pen = canvas.getContext("2d");
  const all = vectors.get(plate.dataset.vectors);
  pen.clearRect(0, 0, canvas.width, canvas.height);
  if (!wanted || !all) return;
  const side = Number(plate.dataset.patches);
  const glow = new ImageData(side, side);
  const length = wanted.reduce((sum, value) => sum + value * value, 0) || 1;
  for (let patch = 0; patch < side ** 2; patch++) {
    const cosine = wanted.reduce((sum, value, n) => sum + value * all[patch * wanted.length + n], 0) / length;
    const level = 2 * Math.min(1, Math.max(0, (cosine - UNLIKE) / (ALIKE - UNLIKE))) - 1;
    glow.data.set(level < 0 ? [5, 8, 15, -200 * level] : [255, 240, 40, 80 * level], 4 * patch);
  }
  const small = new OffscreenCanvas(side, side);
  small.getContext("2d").putImageData(glow, 0, 0);
  const [left, top, right, bottom] = boxOf(plate).map((share) => share * canvas.width);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(small, left, top, right - left, bottom - top);
}

function draw() {
  const subject = document.querySelector("[data-subject][data-vectors]");
  const kept = subject?.dataset.subject && [subject, subject.dataset.subject.split(" ").map(Number)];
  const source = (kept && holds(...kept) && kept) || (pointed?.[0].isConnected && pointed);
  if (source && vectors.get(source[0].dataset.vectors) === null) return; // the last layer's stays lit
  const wanted = source && vectorAt(...source);
  document.getElementById("layers")?.toggleAttribute("data-lit", Boolean(wanted));
  for (const plate of plates()) light(plate, wanted);
}

export function followLikeness() {
  const known = vectors;
  vectors = new Map(plates().map(({ dataset }) => [dataset.vectors, known.get(dataset.vectors) ?? null]));
  for (const address of vectors.keys())
    if (!known.has(address))
      fetch(address).then((response) => (response.ok ? response.arrayBuffer() : Promise.reject())).then((bytes) => {
        if (vectors.has(address)) vectors.set(address, new Int8Array(bytes));
        draw();
      }, () => vectors.delete(address));
  draw();
}

on("pointermove", "[data-vectors]", (plate, event) => ((pointed = [plate, shareOf(plate, event)]), draw()));
on("pointerleave", "[data-vectors]", (plate, { target }) => target === plate && ((pointed = null), draw()));
on("click", "[data-subject][data-vectors]", (plate, event) => holds(plate, shareOf(plate, event)) && show("spot", shareOf(plate, event)));
