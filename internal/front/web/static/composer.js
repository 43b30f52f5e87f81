// The box in which a message is written: its draft, its attachments and its keys.
import { closeMenu, interpret, menuTakes } from "./commands.js";
import { all, hasKeyboard, on, stored } from "./dom.js";

const TEXT_BYTES = 1 << 20, IMAGE_BYTES = 20 << 20;

/** @type {WeakMap<Element, {name: string, data: string}>} */
const images = new WeakMap();

/** @param {Element} within */
const boxOf = (within) => /** @type {HTMLTextAreaElement} */ (within.closest("form[data-input], .pane")?.querySelector("[data-keep]"));

/** @param {HTMLElement} form */
export const attachments = (form) => all(".chips > *", form);

/** @param {string | undefined} name */
const kept = (name) => sessionStorage.getItem(stored(`draft ${name}`));

/** @param {string | undefined} name @param {string} text */
const keep = (name, text) => sessionStorage.setItem(stored(`draft ${name}`), text.length > TEXT_BYTES ? "" : text);

/** @param {HTMLTextAreaElement} box @param {string} text */
function write(box, text) {
  if (box.value !== text) box.value = text;
  delete box.dataset.sending;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;
  keep(box.dataset.keep, text);
}

/** Puts a control's data-draft before what its pane's box holds, or the one that data-for names on the next page. @param {Element} pane @param {DOMStringMap} control */
export function restore(pane, { draft = "", for: name }) {
  const box = boxOf(pane), before = (/** @type {string | null} */ text) => [decodeURIComponent(draft), text].filter(Boolean).join("\n\n");
  if (name) return keep(name, before(kept(name)));
  write(box, before(box.value));
  box.focus();
}

/**
 * Sends the draft under a key that lasts until it is edited, so that a second try cannot send it twice.
 * @template T
 * @param {HTMLElement} form @param {string} prefix @param {(more: Record<string, unknown>) => Promise<T>} send
 */
export async function compose(form, prefix, send) {
  const box = boxOf(form), text = box.value, chips = attachments(form);
  const key = (box.dataset.sending ??= crypto.getRandomValues(new Uint32Array(4)).join("-"));
  closeMenu(box);
  const message = await interpret(form, text, chips.length > 0);
  const fields = Object.entries({ ...message, key, images: chips.map((chip) => images.get(chip)) }).map(([name, value]) => [prefix + name, value]);
  const reply = message === undefined ? undefined : await send(Object.fromEntries(fields));
  write(box, box.value.startsWith(text) ? box.value.slice(text.length) : box.value);
  for (const chip of chips) chip.remove();
  form.dispatchEvent(new Event("sent", { bubbles: true }));
  return reply;
}

/** An image goes with the message, and a text file into it. @param {HTMLElement} form @param {File} file */
async function attach(form, file) {
  const isImage = /^image\/(png|jpeg|gif|webp)$/.test(file.type), box = boxOf(form);
  if (file.size > (isImage ? IMAGE_BYTES : TEXT_BYTES)) throw new Error(`${file.name} is too large: an image may have 20 MiB, and a text file 1 MiB.`);
  if (!isImage) {
    const text = await file.text();
    if (/[\0\uFFFD]/.test(text)) throw new Error(`${file.name} is neither text nor a PNG, JPEG, GIF or WebP image.`);
    const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
    return write(box, `${box.value}\n\n${file.name}:\n${fence}\n${text.trimEnd()}\n${fence}\n`.trimStart());
  }
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    Object.assign(reader, { onload: resolve, onerror: () => reject(reader.error) }).readAsDataURL(file);
  });
  const chip = Object.assign(document.createElement("button"), { type: "button", className: "small", textContent: file.name, title: "Remove" });
  images.set(chip, { name: file.name, data: String(reader.result).split(",")[1] });
  delete box.dataset.sending;
  all(".chips", form)[0].append(chip);
}

/** One file that is refused does not keep the others out. @param {HTMLElement} form @param {FileList | null | undefined} files @param {Event} event */
async function attachAll(form, files, event) {
  if (files?.length) event.preventDefault();
  /** @type {string[]} */
  const refusals = [];
  for (const file of [...(files ?? [])]) await attach(form, file).catch((error) => refusals.push(error.message));
  if (refusals.length > 0) throw new Error(refusals.join("\n"));
}

on("click", "[data-do=attach]", (button) => /** @type {HTMLElement} */ (button.nextElementSibling).click());
on("change", "form[data-input]", async (form, event) => {
  const picker = event.target;
  if (picker instanceof HTMLInputElement && picker.type === "file") await attachAll(form, picker.files, event).finally(() => (picker.value = ""));
});
on("paste", "form[data-input]", (form, event) => {
  // A spreadsheet or a word processor copies a picture of the text along with it.
  const isText = ["text/plain", "text/html"].every((type) => event.clipboardData?.types.includes(type));
  return isText || attachAll(form, event.clipboardData?.files, event);
});
const DROP_ZONE = ":is(.pane, .page):has(form[data-input])";
on("dragover", DROP_ZONE, (_, event) => event.preventDefault());
on("drop", DROP_ZONE, (zone, event) => attachAll(all("form[data-input]", zone)[0], event.dataTransfer?.files, event));
on("click", ".chips > *", (chip) => {
  if (hasKeyboard) boxOf(chip).focus();
  chip.remove();
});
on("click", "[data-draft]:not([data-post])", (button) => restore(button, button.dataset));
on("input", "[data-keep]", (box) => write(boxOf(box), boxOf(box).value));

on("keydown", "[data-keep]", (box, event) => {
  const form = /** @type {HTMLFormElement} */ (box.closest("form"));
  if (event.isComposing) return;
  if (menuTakes(box, event)) return event.preventDefault();
  if (event.key === "Escape") all(".stop", form)[0]?.click();
  if (event.key === "Enter" && !event.shiftKey && (hasKeyboard || event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
  }
});

for (const box of all("[data-keep]")) {
  write(boxOf(box), boxOf(box).value || (kept(box.dataset.keep) ?? ""));
  if (hasKeyboard && "first" in box.dataset) box.focus();
}
