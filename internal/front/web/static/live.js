// The page's one stream, and the scrolling that follows it.
import { all, byId, complain, keepingFocus, on, parse, patch } from "./dom.js";
import { base, request } from "./request.js";

// The hub sends something every five seconds.
const SILENCE_MS = 20_000, RETRY_MS = 1000, HIDDEN_POLL_MS = 15_000;
const LOST = "Not connected to the hub. Trying again…";
const ABSENCES = new Map([[404, "no longer offers sessions to the hub"], [503, "is away"]]);
const title = document.title;

/** @type {EventSource | undefined} */
let stream;
let timer = 0;

/** @param {number} waiting */
function showWaiting(waiting) {
  document.title = waiting > 0 ? `(${waiting}) ${title}` : title;
}

/** @param {() => void} next @param {number} ms */
function later(next, ms) {
  clearTimeout(timer);
  timer = setTimeout(next, ms);
}

function showLost() {
  if (byId("connection").hidden) Object.assign(byId("connection"), { textContent: LOST, hidden: false });
}

function connectAfterSilence() {
  showLost();
  connect();
}

/** A tab that is out of sight gives its connection up, since a browser has only six for all tabs. */
export function connect() {
  stream?.close();
  if (document.hidden) return later(poll, HIDDEN_POLL_MS);
  const query = new URLSearchParams(location.search);
  for (const log of all("[data-after]")) query.set(log.id, log.dataset.after ?? "");
  stream = new EventSource(`${base}/ui/${document.body.dataset.page}/live?${query}`);
  later(connectAfterSilence, SILENCE_MS);
  stream.addEventListener("frame", (event) => {
    later(connectAfterSilence, SILENCE_MS);
    byId("connection").hidden = true;
    for (const html of JSON.parse(event.data)) for (const element of [...parse(html).children]) patch(element);
    showWaiting(Number(byId("lists").dataset.waiting));
    document.dispatchEvent(new Event("patched"));
  });
  stream.addEventListener("failure", (event) => complain(JSON.parse(event.data)));
  stream.addEventListener("error", async () => {
    stream?.close();
    showLost();
    later(connect, RETRY_MS);
    const probe = await fetch(`${base}/ui/part/waiting`).catch(() => undefined);
    if (probe?.status === 401) location.reload(); // signed out, which the hub's page then says
    const absence = base && ABSENCES.get(probe?.status ?? 0);
    byId("connection").textContent = absence ? `Worker ${base.split("/").pop()} ${absence}. Trying again…` : LOST;
  });
}

function poll() {
  later(poll, HIDDEN_POLL_MS);
  request(`${base}/ui/part/waiting`).then(({ text }) => showWaiting(Number(text)), () => {});
}

/** Loads the page again once the address in data-await answers. @param {HTMLElement} notice */
export function reloadOnAnswer(notice) {
  request(notice.dataset.await ?? "").then(() => location.reload(), () => setTimeout(reloadOnAnswer, RETRY_MS, notice));
}

document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && connect());

/** Keeps a scroller at its end, until a person scrolls away from there. @param {HTMLElement} scroller */
export function follow(scroller) {
  let following = true, top = 0;
  const keep = () => {
    if (following) scroller.scrollTop = scroller.scrollHeight;
    top = scroller.scrollTop;
  };
  scroller.addEventListener("scroll", () => {
    const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 24;
    following = atEnd || (following && scroller.scrollTop >= top);
    top = scroller.scrollTop;
    if (top < 300 && !following) all(".earlier", scroller)[0]?.click();
  });
  scroller.closest(".pane")?.addEventListener("sent", () => {
    following = true;
    keep();
  });
  const observer = new ResizeObserver(keep);
  for (const element of [scroller, ...scroller.children]) observer.observe(element);
  keep();
}

on("click", "[data-do=earlier]:not([aria-busy])", async (button) => {
  const scroller = /** @type {HTMLElement} */ (button.closest("[data-follow]"));
  button.ariaBusy = "true";
  const { text } = await request(button.dataset.from ?? "").finally(() => (button.ariaBusy = null));
  const below = scroller.scrollHeight - scroller.scrollTop;
  keepingFocus(() => button.replaceWith(parse(text)));
  scroller.scrollTop = scroller.scrollHeight - below;
});
