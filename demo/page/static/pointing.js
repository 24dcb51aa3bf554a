// Pointing at the picture in Explain. A click marks a spot, and a drag draws a box or paints.
import { send } from "./connection.js";
import { show } from "./controls.js";
import { make, on, shareOf } from "./dom.js";

const SLACK = 5; // screen pixels: within this, a drag is a click
const LEAST_BOX = 0.04;
const PAINT_PAUSE = 150; // milliseconds between answers while the brush moves

const isClick = (start, end) => Math.hypot(end.clientX - start.clientX, end.clientY - start.clientY) < SLACK;

function drag(move, end) {
  const listening = new AbortController();
  const listen = (type, handle) => document.addEventListener(type, handle, { signal: listening.signal });
  listen("pointermove", move);
  for (const type of ["pointerup", "pointercancel"]) listen(type, (event) => (listening.abort(), end(type === "pointerup" && event)));
}

function box(plate, start) {
  const frame = plate.getBoundingClientRect();
  const boxTo = (end) => {
    const [[a, b], [c, d]] = [start, end].map((event) => shareOf(plate, event));
    return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
  };
  const outline = make("div", { className: "fs-selection", hidden: true });
  drag((event) => {
    const [left, top, right, bottom] = boxTo(event);
    outline.hidden = isClick(start, event);
    outline.style.cssText = `left:${frame.left + left * frame.width}px;top:${frame.top + top * frame.height}px;
      width:${(right - left) * frame.width}px;height:${(bottom - top) * frame.height}px`;
  }, (end) => {
    outline.remove();
    if (!end) return;
    const drawn = boxTo(end);
    if (Math.min(drawn[2] - drawn[0], drawn[3] - drawn[1]) < LEAST_BOX) show("spot", drawn.slice(0, 2));
    else send({ action: "set_region", mark: plate.dataset.pointable, part: "box", value: drawn });
  });
}

// The stroke in hand is drawn here, and drawn again whenever the server's drawing has replaced it.
let inHand;
export function followPaint() {
  const sheet = inHand?.plate.querySelector(".paint");
  if (!sheet) return;
  const { width, height } = sheet.viewBox.baseVal;
  const points = [...inHand.points, inHand.points.at(-1)].map(([x, y]) => `${x * width},${y * height}`);
  sheet.querySelector("[data-key]")?.remove();
  sheet.insertAdjacentHTML("beforeend", `<polyline data-key="in hand" points="${points.join(" ")}"/>`);
}

function paint(plate, start) {
  const stroke = (inHand = { plate, points: [] });
  const id = Date.now();
  let sentAt = start.timeStamp;
  const tell = () => send({ action: "paint", mark: plate.dataset.pointable, stroke: id, points: stroke.points });
  const add = (event) => (stroke.points.push(shareOf(plate, event).map((share) => Number(share.toFixed(3)))), followPaint());
  add(start);
  drag((event) => {
    add(event);
    if (event.timeStamp - sentAt > PAINT_PAUSE) (sentAt = event.timeStamp), tell();
  }, () => tell().then(() => inHand === stroke && (inHand = null)));
}

on("pointerdown", "[data-pointable]", (plate, start) => start.button || { box, paint }[plate.dataset.tool](plate, start));

// In the viewer, while the heatmap is on show.
on("pointerdown", ".stage:has(.heat)", (stage, start) => {
  if (!start.button) drag(() => {}, (end) => end && isClick(start, end) && show("spot", shareOf(stage.querySelector(".heat"), end)));
});
