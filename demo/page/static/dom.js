// Helpers for a page whose elements come and go.

export const on = (type, selector, handle, options) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  }, { capture: true, ...options });

export const make = (tag, properties, parent = document.getElementById("status").parentNode) =>
  parent.appendChild(Object.assign(document.createElement(tag), properties));

// Where the pointer is, as shares of an element's width and height.
export function shareOf(element, { clientX, clientY }) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(1, Math.max(0, share)));
}

// A message of the script's own, for what the server can't say. With no text, it goes.
export function say(topic, text, isProblem = true) {
  const board = document.getElementById("local") ?? make("div", { id: "local", role: "alert" });
  let toast = board.querySelector(`[data-topic="${topic}"]`);
  if (!text) return toast?.remove();
  if (!toast) {
    toast = make("div", { className: `toast row ${isProblem ? "problem" : ""}` }, board);
    toast.dataset.topic = topic;
    make("span", {}, toast);
    if (isProblem) make("button", { textContent: "OK", onclick: () => toast.remove() }, toast);
  }
  toast.firstChild.textContent = text;
}
