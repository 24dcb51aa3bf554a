// Keys for a round of labelling, and for a field's pens. Each presses the button that names it, in data-keys.
import { send } from "./connection.js";
import { on } from "./dom.js";

const field = () => document.getElementById("new-class");
// Until the next image is up, a key would land on one that has not been seen.
const isSettled = () => document.querySelector("[data-settled]") && !waiting;
let waiting = false;
new MutationObserver(() => (waiting = false)).observe(document.body, { subtree: true, attributeFilter: ["data-turn"] });

function act(message) {
  if (!isSettled()) return false;
  waiting = true;
  send(message).then(() => document.querySelector("#local .problem") && (waiting = false));
  return true;
}

on("keydown", "#viewer:has([data-keys])", (dialog, event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.target === field()) return typed(dialog, event);
  if (event.target.type === "text") return;
  // By the key's place, since some keyboards need Shift for a digit.
  const key = /^(Digit|Numpad)[1-9]$/.test(event.code) && !event.key.startsWith("Arrow") ? event.code.at(-1) : event.key;
  if (event.shiftKey && key.startsWith("Arrow")) return;
  const button = dialog.querySelector(`[data-keys~="${CSS.escape(key)}"]`);
  const message = button && !event.repeat && !button.disabled && button.ariaDisabled !== "true" && JSON.parse(button.dataset.click);
  if (message) dialog.querySelector(".blind") ? act(message) : send(message);
  if (button) event.preventDefault();
  else if (/^\p{L}$/u.test(key)) field()?.focus(); // and the letter lands there
});

function typed(dialog, event) {
  const value = field().value.trim();
  if (event.key === "Escape" || (event.key === "Enter" && value && act({ ...JSON.parse(field().dataset.message), value }))) {
    event.preventDefault();
    field().value = "";
    dialog.querySelector(".stage").focus();
  }
}
