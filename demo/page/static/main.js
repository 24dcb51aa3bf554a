// The page's script. It sends what the visitor does, and shows what the server draws.
import { drawCharts } from "./charts.js";
import { connect } from "./connection.js";
import { followTab } from "./controls.js";
import { limits } from "./files.js";
import { followLikeness } from "./likeness.js";
import { followPaint } from "./pointing.js";
import { fillSlots } from "./slots.js";
import { followViewer } from "./viewer.js";
import "./camera.js";
import "./picking.js";

const downloaded = new Set();
let revealed;

function show({ slots, place }, settled) {
  followTab(place.view.tab ?? "classify", settled);
  fillSlots(slots, settled);
  document.querySelector("[data-state]").toggleAttribute("data-settled", settled);
  followViewer(settled);
  followLikeness();
  followPaint();
  drawCharts();
  for (const link of document.querySelectorAll("a[data-download]"))
    if (!downloaded.has(link.href)) {
      downloaded.add(link.href);
      link.click();
    }
  const question = document.querySelector("[data-reveal]");
  if (question && question.dataset.reveal !== revealed) {
    question.scrollIntoView({ block: "nearest" });
    Object.assign(question, { tabIndex: -1 }).focus({ preventScroll: true });
  }
  revealed = question?.dataset.reveal;
}

export function start({ mostBytes }) {
  limits.bytes = mostBytes;
  connect(show);
}
