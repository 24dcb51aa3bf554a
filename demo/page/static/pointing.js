// Pointing at a picture in Explain: a click marks a spot, and a drag draws a box.
import { send } from "./connection.js";
import { show } from "./controls.js";
import { make, on } from "./dom.js";

on("pointerdown", "[data-pointable]", (picture, start) => {
  if (start.button) return;
  const frame = picture.getBoundingClientRect();
  const clamp = (value) => Math.min(1, Math.max(0, value));
  const boxTo = (end) => {
    const xs = [start, end].map(({ clientX }) => clamp((clientX - frame.left) / frame.width));
    const ys = [start, end].map(({ clientY }) => clamp((clientY - frame.top) / frame.height));
    return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
  };
  const outline = make("div", { className: "fs-selection" });
  picture.setPointerCapture(start.pointerId);
  picture.onpointermove = (event) => {
    const [left, top, right, bottom] = boxTo(event);
    outline.style.cssText = `left:${frame.left + left * frame.width}px;top:${frame.top + top * frame.height}px;
      width:${(right - left) * frame.width}px;height:${(bottom - top) * frame.height}px`;
  };
  picture.onpointerup = (event) => {
    picture.onpointermove = picture.onpointerup = null;
    outline.remove();
    const box = boxTo(event);
    if (Math.min(box[2] - box[0], box[3] - box[1]) < 0.04) show("spot", box.slice(0, 2));
    else send({ action: "set_region", mark: picture.dataset.pointable, part: "box", value: box });
  };
});
