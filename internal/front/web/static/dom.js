// Helpers for the document, and the patching of it with HTML from the hub.

/**
 * Calls back for each event that happens inside an element that fits a selector.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => unknown} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, async (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    try {
      if (element instanceof HTMLElement) await handle(element, event);
    } catch (error) {
      complain(error);
    }
  });
}

/** @param {string} selector @param {ParentNode} within @returns {HTMLElement[]} */
export const all = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

export const hasKeyboard = !matchMedia("(pointer: coarse)").matches;

/** Names what a tab stores. A worker writes its own pages, so it is by their address that they are kept from the hub's drafts. @param {string} name */
export const stored = (name) => (location.pathname.match(/^\/on\/[^/]+\//)?.[0] ?? "") + name;

/** Shows a text until the next action. @param {string} text */
export function tell(text, failed = false) {
  Object.assign(byId("toast"), { textContent: text, hidden: text === "", className: failed ? "failed" : "" });
}

/** @param {unknown} error */
export const complain = (error) => tell(error instanceof Error ? error.message : String(error), true);

/** If a change removes what has the focus, the next Tab would start from the top of the page. @param {() => void} change */
export function keepingFocus(change) {
  const focused = document.activeElement, around = focused?.closest("[data-follow], .pane, main");
  change();
  if (focused?.isConnected || !(around instanceof HTMLElement)) return;
  const box = hasKeyboard && !around.matches("main") && all("textarea", around)[0];
  (box || around).focus({ preventScroll: true });
}

/** @param {EventTarget[]} except */
export function closeMenus(except = []) {
  for (const menu of all(".menu[open]").filter((menu) => !except.includes(menu))) {
    if (menu.matches(":focus-within")) all("summary", menu)[0].focus();
    menu.removeAttribute("open");
  }
}

/** @param {string} html */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const element of all("[http-equiv]", template.content)) element.remove(); // it could send the tab elsewhere
  return template.content;
}

/** When each element with data-calm appeared. @type {WeakMap<Element, number>} */
export const appeared = new WeakMap();

/** Puts an element in the place of the one that has its id, or with data-append adds to that. @param {Element} next */
export function patch(next) {
  const present = document.getElementById(next.id);
  if (!present) return;
  if (next instanceof HTMLElement && "append" in next.dataset) {
    present.dataset.after = next.dataset.after;
    present.append(...next.childNodes);
  } else {
    keepingFocus(() => morph(present, next));
  }
  for (const element of all("[data-calm]", present)) {
    if (!appeared.has(element)) appeared.set(element, performance.now());
  }
}

/**
 * Changes only what differs, so that focus, selection, typed text and what is unfolded all stay.
 * @param {Node} present @param {Node} next
 */
function morph(present, next) {
  if (!(present instanceof Element && next instanceof Element)) {
    if (present.nodeValue !== next.nodeValue) present.nodeValue = next.nodeValue;
    return;
  }
  if (present.hasAttribute("data-own") || present.isEqualNode(next)) return;
  for (const name of new Set([...present.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === present.getAttribute(name)) continue;
    if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
  }
  const chosen = next instanceof HTMLSelectElement && next.dataset.post ? next.value : undefined;
  morphChildren(present, next);
  if (chosen !== undefined && present instanceof HTMLSelectElement) present.value = chosen;
}

/** An element with an id is never made into another. @param {Element} present @param {Element} next */
function morphChildren(present, next) {
  const idOf = (/** @type {Node} */ node) => (node instanceof Element ? node.id : "");
  const wanted = new Set([...next.childNodes].map(idOf));
  /** @type {Map<string, ChildNode>} */
  const named = new Map();
  for (const child of [...present.childNodes].filter(idOf)) {
    if (wanted.has(idOf(child))) named.set(idOf(child), child);
    else child.remove();
  }
  let at = present.firstChild;
  for (const child of [...next.childNodes]) {
    const old = idOf(child) ? named.get(idOf(child)) : at && !idOf(at) ? at : undefined;
    if (old?.nodeName !== child.nodeName) {
      present.insertBefore(child, at);
      continue;
    }
    while (at && at !== old && !idOf(at)) { // moving it past them would take its focus
      const stale = at;
      at = at.nextSibling;
      stale.remove();
    }
    if (at === old) at = old.nextSibling;
    else present.insertBefore(old, at);
    morph(old, child);
  }
  while (at) {
    const stale = at;
    at = at.nextSibling;
    stale.remove();
  }
}
