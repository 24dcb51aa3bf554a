// Messages go to demo/page/actions, one after another. A watch brings back the slots that changed.
import { say } from "./dom.js";

export const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

const visit = randomId();
const shown = {};
// It outlives a reload. A duplicated tab has a copy, and must not take the first one's downloads.
const reloaded = performance.getEntriesByType("navigation")[0]?.type === "reload";
const place = JSON.parse(sessionStorage.getItem("fewsight-place")) ?? {};
if (!reloaded || !place.tab) place.tab = randomId();

let lastSent = Promise.resolve();
let sent = 0;
let lost = 0; // the last message that never arrived

export const caller = () => ({ visit, place: { ...place } });

export function checked(status, body) {
  if (status === 401) location.reload(); // to the login page
  if (status === 200) return body;
  if (status === 413) throw new Error("A proxy in front of Fewsight refused it as too large.");
  throw new Error(body?.problem ?? "Fewsight can't be reached. It may have been stopped.");
}

async function post(route, body, signal) {
  const response = await fetch(`page/${route}`, { method: "POST", body: JSON.stringify(body), signal }).catch(() => {});
  return checked(response?.status, await response?.json().catch(() => {}));
}

export function send(message) {
  const body = { ...caller(), message, number: ++sent };
  lastSent = lastSent
    .then(() => post("act", body))
    .then(() => say("act"), (error) => {
      lost = body.number;
      say("act", `That was not done. ${error.message}`);
    });
  return lastSent;
}

export async function connect(show) {
  let version = "";
  let watching;
  // A browser allows one server six connections, so hidden tabs give theirs up.
  const hidden = () => document.hidden && !document.querySelector("[data-state=busy]");
  document.addEventListener("visibilitychange", () => hidden() && watching?.abort());
  for (;;) {
    while (version && hidden()) await new Promise((seen) => document.addEventListener("visibilitychange", seen, { once: true }));
    watching = new AbortController();
    let news;
    try {
      news = await post("watch", { ...caller(), version, shown }, watching.signal);
    } catch (error) {
      if (!watching.signal.aborted) say("watch", `${error.message} Your work is saved; trying again…`, false);
      version = "";
      lost = sent; // a restarted server counts afresh
      await pause(watching.signal.aborted ? 0 : 1000);
      continue;
    }
    say("watch");
    version = news.version;
    Object.assign(place, news.place);
    sessionStorage.setItem("fewsight-place", JSON.stringify(place));
    for (const [name, { stamp }] of Object.entries(news.slots)) shown[name] = stamp;
    // Until every message is answered, the page may know better than this drawing.
    show(news, Math.max(news.answered, lost) >= sent);
  }
}
