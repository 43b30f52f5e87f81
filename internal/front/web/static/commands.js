// Slash and shell commands in a message box: their menu, and what each stands for.
import { all, on } from "./dom.js";
import { base, post, request } from "./request.js";

/**
 * One with an operation posts its arguments to that, as its field. One with a flow makes them a flow's
 * name and arguments. The others are prompts in files.
 * @typedef {{name: string, description?: string, argument_hint?: string, operation?: string, field?: string, flow?: (typed: string) => string}} Command
 */

const CHECKED = '[check="COMMAND"] TASK';

/** @type {Command[]} */
const OF_A_SESSION = [
  { name: "btw", argument_hint: "QUESTION", description: "Ask on the side; the conversation stays as it is", operation: "aside", field: "question" },
  { name: "compact", argument_hint: "[WHAT TO KEEP]", description: "Summarise the conversation to free context", operation: "compact", field: "focus" },
];

/** @type {Command[]} */
const FLOWS = [
  { name: "flow", argument_hint: "NAME [K=V] [TASK]", description: "Run a flow", flow: (typed) => typed },
  { name: "goal", argument_hint: CHECKED, description: "Work until a check passes", flow: (typed) => `goal ${typed}` },
  { name: "mission", argument_hint: CHECKED, description: "Plan milestones, each of which must pass", flow: (typed) => `mission ${typed}` },
  { name: "plan", argument_hint: CHECKED, description: "Plan, approve, carry out and validate", flow: (typed) => `plan ${typed}` },
  { name: "team", argument_hint: "NAME TASK", description: "Give a team a task", flow: (typed) => `team team=${typed}` },
];

/** @param {HTMLElement} form */
const dirOf = (form) => form.dataset.dir ?? /** @type {HTMLInputElement} */ (all("[name=dir]", form)[0]).value;

/** @param {HTMLElement} form @param {string} operation @param {object} fields */
const steer = (form, operation, fields) => post(`${base}/api/sessions/${form.dataset.session}/${operation}`, fields);

/** A file wins over a flow's command of its name. @param {HTMLElement} form @returns {Promise<Command[]>} */
async function commandsOf(form) {
  /** @type {Command[]} */
  const own = (await request(`${base}/api/commands?${new URLSearchParams({ dir: dirOf(form) })}`)).json.items;
  return [...(form.dataset.session ? OF_A_SESSION : []), ...own, ...FLOWS.filter((flow) => !own.some(({ name }) => name === flow.name))];
}

/**
 * Returns the input to send for what was typed, or carries a command out and returns undefined.
 * @param {HTMLElement} form @param {string} typed @param {boolean} hasImages
 * @returns {Promise<Record<string, unknown> | undefined>}
 */
export async function interpret(form, typed, hasImages) {
  const onlyText = (/** @type {string} */ what) => {
    if (hasImages) throw new Error(`${what} takes only text. Remove the images first.`);
  };
  if (form.dataset.session && typed.startsWith("!")) {
    onlyText("A shell command");
    return runShell(form, { text: typed.replace(/^!!?/, ""), unlock: typed.startsWith("!!") });
  }
  const [, name, rest = ""] = typed.match(/^\/([^\s/]+)(?:\s+(.*))?$/s) ?? []; // a path such as /usr/bin/env is no command
  if (!name || name.startsWith("mcp__")) return { text: typed }; // the session expands a server's prompt
  const command = (await commandsOf(form)).find((command) => command.name === name.toLowerCase());
  if (!command) throw new Error(`There is no command /${name} here. Type / for a list, or put a space before it to send it as a message.`);
  if (!command.operation && !command.flow) return post(`${base}/api/commands/expand`, { dir: dirOf(form), name, arguments: rest });
  onlyText(`/${name}`);
  if (command.flow) {
    const [, flow, words] = command.flow(rest).match(/^(\S+)\s*(.*)$/s) ?? [];
    if (!flow) throw new Error(`Name the flow, as in /flow fanout TASK. The Flows page lists them.`);
    return { agent: undefined, text: undefined, ...(await post(`${base}/api/flows/expand`, { dir: dirOf(form), name: flow, arguments: words })) };
  }
  await steer(form, command.operation ?? "", { [command.field ?? ""]: rest });
}

/** Asks, if the gate wants that. @param {HTMLElement} form @param {{text: string, unlock: boolean}} command @returns {Promise<undefined>} */
async function runShell(form, command) {
  await steer(form, "shell", command).catch((error) => {
    const gate = error.cause?.gate;
    if (!gate?.ask) throw error;
    if (!confirm(`Run this? ${gate.approval.reason}\n\n$ ${command.text}`)) throw new Error("The command was not run.");
    return steer(form, "shell", { ...command, approved: true });
  });
}

/** @param {HTMLElement} within */
function partsOf(within) {
  const form = /** @type {HTMLElement} */ (within.closest("form"));
  return { form, menu: all(".commands", form)[0], box: /** @type {HTMLTextAreaElement} */ (all("[data-keep]", form)[0]) };
}

/** @param {Command} command @param {number} i */
function optionOf(command, i) {
  const option = Object.assign(document.createElement("div"), { className: "row", role: "option", ariaSelected: String(i === 0) });
  option.dataset.name = command.name;
  option.append(
    Object.assign(document.createElement("code"), { textContent: `/${command.name} ${command.argument_hint ?? ""}` }),
    Object.assign(document.createElement("small"), { className: "grow", textContent: command.description ?? "" }),
  );
  return option;
}

/** @param {HTMLElement} option */
function complete(option) {
  const { box } = partsOf(option);
  box.value = `/${option.dataset.name} `;
  box.focus();
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

/** The files are read afresh each time that a menu opens. @type {WeakMap<Element, Promise<Command[]>>} */
const listed = new WeakMap();

/** @param {HTMLElement} within */
export function closeMenu(within) {
  const { menu } = partsOf(within);
  menu.replaceChildren();
  listed.delete(menu);
}

on("input", "[data-keep]", async (element) => {
  const { form, menu, box } = partsOf(element), typed = box.value;
  if (!/^\/[^\s/]*$/.test(typed)) return closeMenu(box);
  if (!listed.has(menu)) listed.set(menu, commandsOf(form));
  const commands = (await listed.get(menu)) ?? [];
  if (box.value === typed) menu.replaceChildren(...commands.filter(({ name }) => name.startsWith(typed.slice(1).toLowerCase())).map(optionOf));
});

on("click", ".commands > *", complete);

/** Reports whether an open menu has taken the key. @param {HTMLElement} within @param {KeyboardEvent} event */
export function menuTakes(within, { key, shiftKey }) {
  const { menu, box } = partsOf(within), options = all("[role=option]", menu), at = options.findIndex((option) => option.ariaSelected === "true");
  if (at < 0 || shiftKey) return false;
  if (key === "ArrowDown" || key === "ArrowUp") {
    const next = options[(at + (key === "ArrowDown" ? 1 : options.length - 1)) % options.length];
    options[at].ariaSelected = "false";
    next.ariaSelected = "true";
    next.scrollIntoView({ block: "nearest" });
  } else if (key === "Tab" || (key === "Enter" && box.value !== `/${options[at].dataset.name}`)) {
    complete(options[at]);
  } else if (key === "Escape") {
    closeMenu(box);
  } else {
    return false;
  }
  return true;
}
