// Brings each slot into line with its new HTML, keeping the elements that stay: their focus, their
// loaded pictures, open menus and half-typed text.

const latest = {};

// An element is only ever reused for one that does the same thing.
function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const { key, click, change } = node.dataset;
  const message = JSON.parse(click ?? change ?? "{}");
  return [node.nodeName, key ?? (node.id || [node.classList[0], message.action, message.name])].join();
}

function morph(parent, fresh) {
  const spare = new Map();
  for (const node of parent.childNodes) {
    const id = identity(node);
    spare.has(id) ? spare.get(id).push(node) : spare.set(id, [node]);
  }
  const wanted = [...fresh.childNodes].map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? patch(old, node) : node;
  });
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  let cursor = parent.firstChild;
  for (const node of wanted) {
    // Moving an element takes its focus, so those in its way move instead.
    if (node.parentNode === parent && node.contains(document.activeElement)) cursor = node;
    node === cursor ? (cursor = cursor.nextSibling) : parent.insertBefore(node, cursor);
  }
}

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  const isChart = old.matches(".chart"); // Plotly owns its classes and its children
  for (const { name } of [...old.attributes])
    if (!fresh.hasAttribute(name) && !["open", "tabindex"].includes(name) && !isChart) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value && !(isChart && name === "class")) old.setAttribute(name, value);
  if (!isChart) morph(old, fresh);
  return old;
}

// A control shows what the server has, unless the visitor is in the middle of changing it.
function resetControls() {
  for (const control of document.querySelectorAll("[data-change], [data-tick]")) {
    if (control.type === "checkbox") control.checked = control.defaultChecked;
    else if (control.matches(":active, [aria-busy=true] select") || (control === document.activeElement && control.typing)) continue;
    else if (control.tagName === "SELECT") control.selectedIndex = Math.max(0, [...control.options].findIndex((o) => o.defaultSelected));
    else if (control.value !== control.defaultValue) control.value = control.defaultValue;
  }
}

export function fillSlots(slots, settled) {
  Object.assign(latest, slots);
  const around = [];
  for (let node = document.activeElement; node?.closest("[data-slot]"); node = node.parentElement) around.push(node);
  for (const [name, { html, stamp }] of Object.entries(latest)) {
    const slot = document.getElementById(name);
    if (!slot || slot.stamp === stamp) continue;
    slot.stamp = stamp;
    morph(slot, Object.assign(document.createElement("template"), { innerHTML: html }).content);
  }
  if (settled) resetControls();
  // The keyboard carries on from where a control was, and never from its successor.
  if (around.length && (!around[0].isConnected || around[0].disabled)) {
    const near = around.slice(1).find((node) => node.isConnected && !node.matches("dialog:not([open])"));
    if (near) Object.assign(near, { tabIndex: -1 }).focus({ preventScroll: true });
  }
}
