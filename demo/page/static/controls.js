// Buttons, fields, menus and tabs. Templates give each the message to send, in data-click or data-change.
import { send } from "./connection.js";
import { on } from "./dom.js";

export const show = (name, value) => send({ action: "show", name, value });

// What is under the pointer can change between a double-click's two clicks, so the second does nothing.
export const isRepeat = (element, event) => event.detail > 1 && !("repeats" in element.dataset);
on("keydown", "button:not([data-repeats])", (_, event) => event.repeat && event.key === "Enter" && event.preventDefault());

on("click", "[data-click]", (element, event) => {
  if (isRepeat(element, event) || (element.dataset.confirm && !confirm(element.dataset.confirm))) return;
  send(JSON.parse(element.dataset.click));
  if ("toTop" in element.dataset) {
    const slot = element.closest("[data-slot]");
    Object.assign(slot, { tabIndex: -1 }).focus({ preventScroll: true });
    if (slot.getBoundingClientRect().top < 0) slot.scrollIntoView();
  }
});

function sendValue(control) {
  control.typing = false;
  send({ ...JSON.parse(control.dataset.change), value: control.type === "checkbox" ? control.checked : control.value });
}
on("input", "[data-change]", (control) => ("live" in control.dataset ? sendValue(control) : (control.typing = true)));
on("change", "[data-change]:not([data-live])", sendValue);
on("keydown", "textarea[data-change], input[type=text][data-change]", (control, event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") Object.assign(control, { value: control.defaultValue, typing: false });
  if (event.key !== "Enter") return;
  event.preventDefault();
  control.blur();
  control.focus();
});

// Menus

const openMenus = () => [...document.querySelectorAll("details.menu[open]")];
function close(menu) {
  if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu.open = false;
}
on("click", "html", (_, { target }) => {
  for (const menu of openMenus()) if (!menu.contains(target) || target.closest("[data-click]")) close(menu);
});
on("change", "details.menu input[type=file]", () => openMenus().forEach(close));
on("focusin", "html", (_, { target }) => openMenus().forEach((menu) => (menu.open = menu.contains(target))));
on("keydown", "html", (_, { key }) => key === "Escape" && openMenus().forEach(close));
on("click", "dialog [data-close]", (button, event) => isRepeat(button, event) || button.closest("dialog").close());

// Tabs

const tabButton = (id) => document.querySelector(`button[role=tab][data-tab-id=${id}]`);
const openTab = () => document.querySelector("button[role=tab][aria-selected=true]")?.dataset.tabId;
let knownTab = "classify";

on("click", "[data-tab]", (element, event) => isRepeat(element, event) || tabButton(element.dataset.tab)?.click());
new MutationObserver(() => {
  if (openTab() && openTab() !== knownTab) show("tab", (knownTab = openTab()));
}).observe(document.body, { subtree: true, attributeFilter: ["aria-selected"] });

export function followTab(tab, settled) {
  if (settled && tab !== knownTab && openTab() === knownTab) tabButton((knownTab = tab))?.click();
}
