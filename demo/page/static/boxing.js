// Boxing objects in the viewer. The stage's data-boxing says when a drag draws: always, or "fitted",
// which is while the whole image is in view. Otherwise it moves the image.
import { send } from "./connection.js";
import { make, on } from "./dom.js";

const SLACK = 5; // screen pixels: within this, a drag is a click and a pointer is on a corner
const MIDDLE = 0.3; // of a box's side, each way from its centre: where it can be taken hold of

const sheetOf = (stage) => stage.querySelector(".sheet:not([hidden])");
const edges = ({ left, top, right, bottom }) => [left, top, right, bottom];

function draws(stage, event) {
  const frame = sheetOf(stage)?.getBoundingClientRect();
  if (!frame || event.button > 0 || event.shiftKey || !event.isPrimary) return false;
  const fits = frame.width <= stage.clientWidth + 1 && frame.height <= stage.clientHeight + 1;
  return stage.dataset.boxing === "always" || (stage.dataset.boxing === "fitted" && fits);
}

// The smallest box at the pointer, and which of its edges a drag from there would move.
function under(stage, { clientX: x, clientY: y }) {
  let best = { area: Infinity };
  for (const rect of stage.querySelectorAll(".outlines rect")) {
    const frame = rect.getBoundingClientRect();
    const box = edges(frame);
    const reach = Math.min(SLACK, frame.width / 4);
    const near = box.map((edge, side) => Math.abs(edge - [x, y][side % 2]) <= reach);
    const corner = (near[0] || near[2]) && (near[1] || near[3]) && (rect.matches(".own") || rect === held);
    const inside = x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3];
    const area = corner ? 0 : frame.width * frame.height;
    if (!(corner || inside) || area >= best.area) continue;
    const central = Math.abs(x - (box[0] + box[2]) / 2) < MIDDLE * frame.width && Math.abs(y - (box[1] + box[3]) / 2) < MIDDLE * frame.height;
    best = { rect, box, area, moving: corner ? near : central ? [true, true, true, true] : null };
  }
  return best;
}

// A found box's corners are live once the pointer has been in its middle, so that in a crowded field
// a new box can start anywhere else.
let held;
let cancel;
on("pointermove", ".stage[data-boxing=always]", (stage, event) => {
  if (event.buttons) return;
  const { rect, moving } = under(stage, event);
  if (moving || rect !== held) held = moving && rect;
  stage.dataset.over = !moving ? "" : moving.every(Boolean) ? "middle" : moving[0] === moving[1] ? "falling" : "rising";
});

export function takesPointer(stage, start) {
  cancel?.(); // a second finger pinches instead
  if (!stage.dataset.boxing || start.button > 0) return false;
  const drawing = draws(stage, start);
  const { rect, box, moving } = under(stage, start);
  const outline = make("div", { className: "fs-selection", hidden: true }, stage.closest("dialog"));
  const isClick = (end) => Math.hypot(end.clientX - start.clientX, end.clientY - start.clientY) < SLACK;
  const frame = sheetOf(stage).getBoundingClientRect();
  const shares = (points) => points.map((at, side) => (side % 2 ? (at - frame.top) / frame.height : (at - frame.left) / frame.width));

  function boxTo(end) {
    const by = [end.clientX - start.clientX, end.clientY - start.clientY];
    const [a, b, c, d] = moving ? box.map((edge, side) => edge + moving[side] * by[side % 2]) : [start.clientX, start.clientY, end.clientX, end.clientY];
    return [Math.min(a, c), Math.min(b, d), Math.max(a, c), Math.max(b, d)];
  }
  const listening = new AbortController();
  cancel = () => (listening.abort(), outline.remove(), (cancel = null));
  const listen = (type, handle) => document.addEventListener(type, handle, { signal: listening.signal });
  listen("pointercancel", cancel);
  listen("pointermove", (event) => {
    const [left, top, right, bottom] = boxTo(event);
    outline.hidden = !drawing || isClick(event);
    outline.style.cssText = `left:${left}px;top:${top}px;width:${right - left}px;height:${bottom - top}px`;
  });
  listen("pointerup", (event) => {
    cancel();
    const [x, y] = shares([start.clientX, start.clientY]);
    const drawn = shares(boxTo(event)).map((share) => Math.min(1, Math.max(0, share)));
    const mark = stage.dataset.mark;
    if (!isClick(event)) drawing && send(moving ? { action: "move_object", mark: rect.dataset.key, box: drawn } : { action: "add_object", mark, box: drawn });
    else if (rect) send({ action: "touch_object", mark: rect.dataset.key });
    else if (stage.dataset.boxing === "always" && Math.min(x, y) >= 0 && Math.max(x, y) <= 1) send({ action: "add_object_at", mark, x, y });
  });
  return drawing;
}

on("contextmenu", ".stage[data-boxing=always]", (stage, event) => {
  event.preventDefault();
  const { rect } = under(stage, event);
  if (rect) send({ action: "remove", mark: rect.dataset.key });
});

on("keydown", "#viewer", (_, event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && event.target.type !== "text") document.getElementById("undo-here")?.click();
});
