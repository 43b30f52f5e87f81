// Starts the page, and has what belongs to none of its parts: search, theme and shortcuts.
import "./actions.js";
import { all, byId, closeMenus, on, parse, stored, tell } from "./dom.js";
import { connect, follow, reloadOnAnswer } from "./live.js";
import { request } from "./request.js";
import { connectTerminal } from "./terminal.js";

const SEARCH_AFTER_MS = 120;

on("input", "[data-search]", async (element) => {
  const box = /** @type {HTMLInputElement} */ (element), query = box.value, results = byId(box.dataset.into ?? "");
  results.hidden ||= query.trim() === "";
  await new Promise((resolve) => setTimeout(resolve, SEARCH_AFTER_MS));
  if (query !== box.value || query.trim() === "") return;
  const { text } = await request(`${box.dataset.search}${new URLSearchParams({ q: query })}`);
  if (query !== box.value) return;
  results.replaceChildren(parse(text));
  results.hidden = false;
});

on("keydown", "[data-search]", (box, event) => {
  if (event.key === "Enter") all("a", byId(box.dataset.into ?? ""))[0]?.click();
});

on("click", "[data-do=theme]", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  document.cookie = `tutti-theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=strict`;
});

on("click", "[data-do=sidebar]", () => {
  all(document.body.classList.toggle("listing-sessions") ? "#sidebar .narrow" : ".menu-button")[0].focus();
});

on("click", "#toast", (toast) => (toast.hidden = true));

on("click", "body", (_, event) => closeMenus(event.composedPath()));
on("click", ".menu a", () => closeMenus());

// Alt with a letter works the control that has it as data-key, in the pane with the focus if that has one.
on("keydown", "body", (_, event) => {
  if (event.key === "Escape") {
    all(".listing-sessions #shade")[0]?.click();
    closeMenus();
    byId("toast").hidden = true;
  }
  if (!event.altKey || event.ctrlKey || event.metaKey || event.repeat || !event.code.startsWith("Key")) return;
  if (!/^[a-z]$/.test(event.key) && document.activeElement?.matches("input, textarea")) return; // Option types accents
  const selector = `[data-key="${event.code.slice(3).toLowerCase()}"]`;
  const control = all(selector, document.activeElement?.closest(".pane") ?? byId("main"))[0] ?? all(selector, byId("sidebar"))[0];
  if (!control) return;
  event.preventDefault();
  if (control.matches("a, button")) control.click();
  else control.focus();
});

all("[data-follow]").forEach(follow);
all("[data-terminal]").forEach(connectTerminal);
for (const current of [...all("#lists .current"), ...all(".tabs [aria-current]")].reverse()) current.scrollIntoView({ block: "nearest" });
connect();
all("[data-await]").forEach(reloadOnAnswer);

tell(sessionStorage.getItem(stored("news")) ?? "");
sessionStorage.removeItem(stored("news"));
