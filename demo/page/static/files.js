// Files that are chosen, dropped or pasted on an element with data-files.
import { caller, checked, randomId } from "./connection.js";
import { on, say } from "./dom.js";

export const limits = { bytes: Infinity };

// A reload ends the sending, and only the visitor can choose the files again.
const SENDING = "fewsight-sending";
let sending = 0;
if (sessionStorage.getItem(SENDING)) say("cut", "The page was reloaded while files were being sent, so they were not added. Please add them again.");
sessionStorage.removeItem(SENDING);
addEventListener("beforeunload", (event) => sending && event.preventDefault());

const post = (body, progress) =>
  new Promise((done) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json", onloadend: () => done(request) });
    request.upload.onprogress = progress;
    request.open("POST", "page/upload");
    request.send(body);
  });

// The body is laid out as demo/server/uploads.py says.
export async function upload(target, named) {
  const fits = ([name, file]) => file.size <= limits.bytes || name.endsWith(".fewsight");
  const wanted = named.filter(([name]) => !name.split("/").some((part) => part.startsWith(".")));
  const files = wanted.map((pair) => ({ name: pair[0].toWellFormed(), size: fits(pair) ? pair[1].size : null }));
  const body = new Blob([JSON.stringify({ caller: caller(), target, files }), "\n", ...wanted.filter(fits).map(([, file]) => file)]);
  const topic = randomId();
  sessionStorage.setItem(SENDING, ++sending);
  const request = await post(body, ({ loaded, total }) => loaded < total && say(topic, `Sending files: ${Math.floor((100 * loaded) / total)}%`, false));
  say(topic);
  try {
    checked(request.status, request.response);
  } catch (error) {
    say(topic, `The files were not added. ${error.message}`);
  }
  sending--;
  // Leaving the page ends a request too, and then this timer never fires.
  setTimeout(() => sending || sessionStorage.removeItem(SENDING), request.status ? 0 : 2000);
}

async function walk(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((ok, no) => entry.file(ok, no))]];
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((ok, no) => reader.readEntries(ok, no))).length; )
    found.push(...(await Promise.all(batch.map(walk))));
  return found.flat();
}

export const targetOf = (element) => JSON.parse(element.closest("[data-files]").dataset.files);
const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);

on("change", "[data-files] input[type=file]", (input) => {
  if (input.files.length) upload(targetOf(input), named(input.files));
  input.value = "";
});
// A file dropped beside a zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) on(type, "body", (_, event) => event.preventDefault());
on("dragover", "[data-files]", (zone) => zone.classList.add("dropping"));
on("dragleave", "[data-files]", (zone) => zone.classList.remove("dropping"));
on("drop", "[data-files]", async (zone, { dataTransfer }) => {
  zone.classList.remove("dropping");
  const target = targetOf(zone);
  const entries = [...dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  try {
    const files = entries.length ? (await Promise.all(entries.map(walk))).flat() : named(dataTransfer.files);
    if (files.length) upload(target, files);
  } catch (error) {
    say("drop", `The browser could not read what was dropped: ${error.message}`);
  }
});

let hovered = null;
on("mouseover", "body", (_, { target }) => (hovered = target.closest("[data-files]")));
on("paste", "body", (_, { clipboardData }) => {
  const zone = hovered?.isConnected ? hovered : document.getElementById("query-drop");
  if (zone && clipboardData.files.length) upload(targetOf(zone), named(clipboardData.files));
});
