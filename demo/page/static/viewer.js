// The viewer's dialog, zoom and keys. The server says which image; where it lies is kept here.
import { takesPointer } from "./boxing.js";
import { send } from "./connection.js";
import { show } from "./controls.js";
import { on } from "./dom.js";
import "./labelling.js"; // its keys come first

const MOST_SCALE = 32;
const dialog = () => document.getElementById("viewer");
const stage = () => dialog().querySelector(".stage");
const size = () => [Number(stage().dataset.width), Number(stage().dataset.height)];
const fitting = () => Math.min(stage().clientWidth / size()[0], stage().clientHeight / size()[1]);

// `x` and `y` are the image's centre, from the stage's. With no scale, it fits.
let pose = { scale: null, x: 0, y: 0 };
let shownMark;

function place() {
  if (!stage()) return;
  const scale = pose.scale ?? fitting();
  const [width, height] = size().map((side) => side * scale);
  const within = (offset, slack) => Math.min(Math.max(offset, -Math.max(0, slack) / 2), Math.max(0, slack) / 2);
  pose.x = within(pose.x, width - stage().clientWidth);
  pose.y = within(pose.y, height - stage().clientHeight);
  for (const [name, value] of Object.entries({ width, height, x: pose.x, y: pose.y })) dialog().style.setProperty(`--${name}`, `${value}px`);
}

function zoom(factor, x = 0, y = 0) {
  const before = pose.scale ?? fitting();
  const scale = Math.min(Math.max(before * factor, Math.min(1, fitting())), Math.max(MOST_SCALE, fitting()));
  pose = { scale, x: x + ((pose.x - x) * scale) / before, y: y + ((pose.y - y) * scale) / before };
  place();
}

function pan(x, y) {
  pose.x += x;
  pose.y += y;
  place();
}

function fromCentre({ clientX, clientY }) {
  const { left, top, width, height } = stage().getBoundingClientRect();
  return [clientX - left - width / 2, clientY - top - height / 2];
}

const ZOOMS = {
  in: () => zoom(1.5),
  out: () => zoom(1 / 1.5),
  actual: () => zoom(1 / (pose.scale ?? fitting())),
  fit: () => ((pose = { scale: null, x: 0, y: 0 }), place()),
};
on("click", "[data-zoom]", (button) => ZOOMS[button.dataset.zoom]());

function wheel(event) {
  if (!event.target.closest(".stage")) return;
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), ...fromCentre(event));
}

// One finger or the mouse drags; two fingers pinch.
const pointers = new Map();
let boxing;
on("pointerdown", ".stage", (element, event) => {
  element.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, fromCentre(event));
  boxing = takesPointer(element, event);
});
on("pointermove", ".stage", (_, event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const now = fromCentre(event);
  const [, other] = [...pointers].find(([id]) => id !== event.pointerId) ?? [];
  const gap = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
  other ? zoom(gap(now) / gap(last), ...other) : boxing || pan(now[0] - last[0], now[1] - last[1]);
  pointers.set(event.pointerId, now);
});
for (const type of ["pointerup", "pointercancel"]) on(type, "html", (_, { pointerId }) => pointers.delete(pointerId));

on("keydown", "#viewer", (_, event) => {
  const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  const zooming = ZOOMS[{ "+": "in", "=": "in", "-": "out", 0: "fit" }[event.key]];
  if (event.ctrlKey || event.metaKey || event.altKey || !stage() || event.defaultPrevented) return;
  if (event.target.type === "text" || (arrow && event.target.type === "range")) return;
  if (arrow && event.shiftKey) pan(-60 * arrow[0], -60 * arrow[1]);
  else if (arrow) send({ action: arrow[0] ? "step" : "step_frame", by: arrow[0] || arrow[1] });
  else if (zooming) zooming();
  else if (event.key.toLowerCase() === "h") dialog().querySelector(".heat-switch")?.click();
  else return;
  event.preventDefault();
});

on("close", "#viewer", () => {
  if (!dialog().childElementCount) return; // the server closed it
  show("viewing", "");
  // The keyboard carries on from the image that was last looked at, if that is in the grid.
  const tile = document.querySelector(`#results [data-key="${shownMark}"] > .tile`);
  if (tile?.offsetWidth) tile.focus();
});

const resizing = new ResizeObserver(place);

export function followViewer(settled) {
  if (!dialog().childElementCount) return dialog().close();
  if (!dialog().open) {
    if (!settled) return; // its closing is still on the way to the server
    dialog().showModal();
    dialog().addEventListener("wheel", wheel, { passive: false });
    shownMark = null;
  }
  resizing.disconnect();
  if (!stage()) return;
  resizing.observe(stage());
  if (stage().dataset.mark !== shownMark) ZOOMS.fit();
  shownMark = stage().dataset.mark;
}
