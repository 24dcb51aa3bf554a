// Turns clicks, changes and files into messages for demo/actions.py. Templates mark elements with
// data-click, data-change and data-files, each holding the message to send.
(() => {
  const BATCH = 100;
  let send = () => {};
  let hovered = null;
  let revealed = null;
  let downloaded = null;
  let currentTab = "classify";

  const on = (type, selector, handle) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    }, true);
  const make = (tag, properties, parent = document.querySelector(".gradio-container .contain") ?? document.body) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));
  const project = () => document.querySelector("[data-project]")?.dataset.project;
  const show = (name, value) => send({ action: "show", name, value });
  const openTab = (name) =>
    [...document.querySelectorAll("button[role=tab]")].find((tab) => tab.textContent.trim() === name)?.click();

  // Controls

  on("click", "body", (_, { target }) => {
    for (const menu of document.querySelectorAll("details.menu[open]"))
      if (!menu.contains(target) || target.closest("[data-click]")) menu.open = false;
  });
  on("click", "[data-click]", (element) => {
    if (element.dataset.confirm && !confirm(element.dataset.confirm)) return;
    send(JSON.parse(element.dataset.click));
    const home = element.matches(".thumb") && element.closest("[data-opens-in]");
    if (home) openTab(home.dataset.opensIn);
  });
  on("change", "[data-change]", (element) => {
    const value = element.type === "checkbox" ? element.checked : element.value;
    send({ ...JSON.parse(element.dataset.change), value });
  });
  on("keydown", "input[data-change]", (element, { key }) => key === "Enter" && element.blur());
  on("click", "[data-tab]", (element) => openTab(element.dataset.tab));
  on("click", "[data-save]", (link) => (link.href = link.closest("figure").querySelector("img").src));
  on("mouseover", ".js-plotly-plot:not([data-heard])", (plot) => {
    plot.dataset.heard = "yes";
    plot.on("plotly_click", ({ points }) => {
      const [kind, first, second] = String(points[0].customdata).split(" ");
      if (kind === "cell") show("cell", [first, second]);
      if (kind === "item") send({ action: "select", value: first });
    });
  });

  // Files

  async function upload(zone, named) {
    const message = { ...JSON.parse(zone.dataset.files), project: project() };
    const wanted = named.filter(([name]) => !name.split("/").some((part) => part.startsWith(".")));
    const files = wanted.filter(([, file]) => file.size > MAX_FILE_BYTES).map(([name]) => ({ name }));
    const small = wanted.filter(([, file]) => file.size <= MAX_FILE_BYTES);
    const note = make("div", { className: "fs", innerHTML: "<div class=toasts><div class=toast></div></div>" });
    try {
      for (let start = 0; start < small.length; start += BATCH) {
        note.querySelector(".toast").textContent = `Sending files: ${start} of ${small.length}`;
        const batch = small.slice(start, start + BATCH);
        const body = new FormData();
        // Random names keep two visitors' copies of one file apart, and real names off the disk.
        for (const [, file] of batch) body.append("files", file, crypto.getRandomValues(new Uint32Array(4)).join("-"));
        const response = await fetch("gradio_api/upload", { method: "POST", body });
        if (!response.ok) throw new Error("the server refused them; its disk may be full");
        (await response.json()).forEach((path, index) => files.push({ name: batch[index][0], path }));
      }
      send({ ...message, files });
    } catch (error) {
      alert(`The files could not be added: ${error.message}.`);
    } finally {
      note.remove();
    }
  }

  async function walk(entry) {
    if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((ok, no) => entry.file(ok, no))]];
    const reader = entry.createReader();
    const found = [];
    for (let batch; (batch = await new Promise((ok, no) => reader.readEntries(ok, no))).length; )
      for (const child of batch) found.push(await walk(child));
    return found.flat();
  }

  const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);
  on("change", "[data-files] input[type=file]", (input) => {
    if (input.files.length) upload(input.closest("[data-files]"), named(input.files));
    input.value = "";
  });
  // A file dropped beside a zone would otherwise replace the page.
  for (const type of ["dragover", "drop"]) on(type, "body", (_, event) => event.preventDefault());
  on("dragover", "[data-files]", (zone) => zone.classList.add("dropping"));
  on("dragleave", "[data-files]", (zone) => zone.classList.remove("dropping"));
  on("drop", "[data-files]", async (zone, { dataTransfer }) => {
    zone.classList.remove("dropping");
    const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const files = entries.length ? (await Promise.all(entries.map(walk))).flat() : named(dataTransfer.files);
    if (files.length) upload(zone, files);
  });
  on("mouseover", "body", (_, { target }) => (hovered = target.closest("[data-files]")));
  on("paste", "body", (_, { clipboardData }) => {
    const zone = hovered?.isConnected ? hovered : document.getElementById("query-drop");
    if (zone && clipboardData.files.length) upload(zone, named(clipboardData.files));
  });

  on("click", "[data-camera]", async (button) => {
    const zone = button.closest("[data-files]").cloneNode();
    let stream;
    try {
      stream = await navigator.mediaDevices.getUserMedia({ video: true });
    } catch {
      return alert("No camera was found, or the browser was not allowed to use it.");
    }
    const dialog = make("dialog", {
      className: "fs",
      innerHTML: `<video autoplay muted playsinline></video>
        <div class="row centred"><button class="primary" disabled>Take a picture</button><button>Done</button></div>`,
      onclose: () => (stream.getTracks().forEach((track) => track.stop()), dialog.remove()),
    });
    const [video, take, done] = dialog.querySelectorAll("video, button");
    Object.assign(video, { srcObject: stream, onplaying: () => (take.disabled = false) });
    done.onclick = () => dialog.close();
    take.onclick = () => {
      const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
      canvas.getContext("2d").drawImage(video, 0, 0);
      canvas.toBlob((picture) => upload(zone, [[`camera ${new Date().toLocaleTimeString()}.png`, picture]]));
    };
    dialog.showModal();
  });

  // Pointing at a picture: a click marks a spot, and a drag draws a box.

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
      else send({ action: "set_region", item: picture.dataset.pointable, part: "box", value: box });
    };
  });

  // After each update

  function settle() {
    const tab = document.querySelector("button[role=tab][aria-selected=true]")?.dataset.tabId;
    if (tab && tab !== currentTab) show("tab", (currentTab = tab));
    const link = document.querySelector("a[data-download]");
    if (link && link.href !== downloaded) {
      downloaded = link.href;
      link.click();
    }
    const panel = document.querySelector("[data-reveal]");
    if (panel && panel.dataset.reveal !== revealed) panel.scrollIntoView({ block: "nearest", behavior: "smooth" });
    revealed = panel?.dataset.reveal;
    // Gradio patches elements in place, so a control can keep a value that belongs to another.
    for (const control of document.querySelectorAll("[data-change]")) {
      const stamp = control.outerHTML;
      if (control.stamp === stamp && (control === document.activeElement || control.type === "range")) continue;
      control.stamp = stamp;
      if (control.tagName === "SELECT") control.selectedIndex = Math.max(0, [...control.options].findIndex((o) => o.defaultSelected));
      else if (control.type === "checkbox") control.checked = control.defaultChecked;
      else control.value = control.defaultValue;
    }
  }

  window.fewsight = {
    connect(trigger) {
      send = (message) => trigger(message.action === "stop" ? "clear" : "submit", { project: project(), ...message, tab: currentTab });
      new MutationObserver(settle).observe(document.body, {
        childList: true, subtree: true, attributeFilter: ["aria-selected", "href", "data-reveal", "data-change", "value", "selected"],
      });
      setTimeout(() => send({ action: "refresh" }));
    },
  };
})();
