// Ticking several images, and the list that asks which class.
import { send } from "./connection.js";
import { isRepeat } from "./controls.js";
import { on } from "./dom.js";

let lastTicked;
on("click", "[data-tick]", (tick, { shiftKey }) => {
  const ids = [...tick.closest("[data-slot]").querySelectorAll("[data-tick]")].map((other) => other.dataset.tick);
  const here = ids.indexOf(tick.dataset.tick);
  const from = shiftKey && ids.includes(lastTicked) ? ids.indexOf(lastTicked) : here;
  lastTicked = tick.dataset.tick;
  send({ action: "pick", marks: ids.slice(Math.min(from, here), Math.max(from, here) + 1), value: tick.checked });
});

const picker = () => document.getElementById("picker");
const choices = () => [...picker().querySelectorAll("[data-class]:not([hidden])")];
let asking;

function narrow(text) {
  for (const button of picker().querySelectorAll("[data-class]"))
    button.hidden = !button.textContent.toLowerCase().includes(text.trim().toLowerCase());
}

on("click", "[data-pick]", (button, event) => {
  if (isRepeat(button, event)) return;
  asking = JSON.parse(button.dataset.pick);
  picker().querySelectorAll("input").forEach((field) => (field.value = ""));
  narrow("");
  picker().showModal();
});
on("input", "#picker input", (field) => narrow(field.value));
on("click", "#picker [data-class]", (button, event) => {
  if (isRepeat(button, event)) return;
  send({ ...asking, class_id: button.dataset.class });
  picker().close();
});
on("click", "#picker", (dialog, event) => event.target === dialog && event.detail === 1 && dialog.close());
// Arrow keys only move; nothing is labelled until Enter.
on("keydown", "#picker", (_, event) => {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const chosen = event.key === "Enter" && event.target.matches("input") && choices().length === 1;
  if (by || chosen) event.preventDefault();
  if (by) choices()[Math.max(0, choices().indexOf(event.target) + by)]?.focus();
  if (chosen) choices()[0].click();
});
