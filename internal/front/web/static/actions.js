// What a person does. A form, button or select with data-post sends data-body
// and its fields as JSON. A dot in a name nests. data-then says what follows,
// data-says what to tell the person, and data-applied what was done to the files that the reply lists.
import { attachments, compose, restore } from "./composer.js";
import { all, appeared, byId, closeMenus, on, parse, patch, stored, tell } from "./dom.js";
import { base, post, request } from "./request.js";

/** A click or a key that was already on its way must not answer a request unseen. */
const READING_MS = 400;

/** @param {HTMLElement} control @param {HTMLElement | null} [submitter] @returns {Record<string, unknown>} */
function fieldsOf(control, submitter) {
  const fields = JSON.parse(decodeURIComponent(control.dataset.body ?? "{}"));
  if (control instanceof HTMLSelectElement) fields[control.dataset.name ?? ""] = control.value;
  if (control instanceof HTMLFormElement) {
    for (const [name, value] of new FormData(control, submitter)) {
      if (typeof value === "string" && value !== "") fields[name] = value.replaceAll("\r\n", "\n");
    }
    for (const box of all("[type=checkbox]:checked", control)) fields[box.getAttribute("name") ?? ""] = true;
  }
  return fields;
}

/** @param {Record<string, unknown>} fields */
function nested(fields) {
  const body = Object.create(null);
  for (const [name, value] of Object.entries(fields)) {
    const path = name.split("."), last = path.pop() ?? "";
    path.reduce((inner, key) => (inner[key] ??= Object.create(null)), body)[last] = value;
  }
  return body;
}

/** @param {HTMLElement} control @param {HTMLElement | null} [submitter] */
async function act(control, submitter) {
  const { confirm: question, method, then, draft, input, says, applied } = control.dataset;
  const calm = control.closest("[data-calm]"), pane = control.closest(".pane"); // the control may be patched away meanwhile
  if (control.ariaBusy || (calm && performance.now() - (appeared.get(calm) ?? -READING_MS) < READING_MS)) return;
  if (question && !confirm(question)) return;
  const fields = fieldsOf(control, submitter);
  if (input !== undefined && !fields[`${input}text`] && attachments(control).length === 0) return;
  byId("toast").hidden = true;
  closeMenus();
  control.ariaBusy = "true";
  try {
    const send = (/** @type {Record<string, unknown>} */ more) => post(control.dataset.post ?? "", nested({ ...fields, ...more }), method);
    const reply = await (input === undefined ? send({}) : compose(control, input, send));
    if (draft && pane) restore(pane, control.dataset);
    if (says) tell(says);
    if (applied) sessionStorage.setItem(stored("news"), report(applied, reply)); // for the page that follows
    if (then) await proceed(then, control, reply);
  } catch (error) {
    if (control instanceof HTMLSelectElement) control.value = all("[selected]", control)[0]?.getAttribute("value") ?? "";
    throw error;
  } finally {
    control.ariaBusy = null;
  }
}

/** @param {string} done @param {{files?: string[], left?: {path: string, why: string}[]}} applied */
function report(done, { files = [], left = [] }) {
  const lines = left.map(({ path, why }) => `Left as it is: ${path}: ${why}`);
  return [files.length > 0 ? `${done}: ${files.join(", ")}` : "No file was changed.", ...lines].join("\n");
}

/** @param {string} then @param {HTMLElement} control @param {Record<string, string>} reply */
async function proceed(then, control, reply) {
  switch (then) {
    case "session":
      return location.assign(`${base}/ui/sessions?p=${encodeURIComponent(reply.session ?? reply.id)}`);
    case "reload":
      return location.reload();
    case "refresh": {
      if (control instanceof HTMLFormElement) control.reset();
      const content = parse((await request(location.href)).text).getElementById("content");
      return content ? patch(content) : undefined;
    }
    case "pairing": {
      const pairing = byId("pairing");
      all("img", pairing)[0].setAttribute("src", reply.qr);
      all("code", pairing)[0].textContent = reply.link;
      all("time", pairing)[0].textContent = new Date(reply.expires).toLocaleTimeString();
      pairing.hidden = false;
      return;
    }
    case "secret":
      all("pre", byId("secret"))[0].textContent = reply.secret;
      byId("secret").hidden = false;
      return proceed("refresh", control, reply);
    default:
      location.assign(then);
  }
}

on("submit", "form[data-post]", (form, event) => {
  event.preventDefault();
  return act(form, event.submitter);
});
on("click", "button[data-post]", (button) => act(button));
on("change", "select[data-post]", (select) => act(select));
on("change", "select[data-submit]", (select) => select.closest("form")?.submit());
