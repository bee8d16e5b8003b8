// Building elements. Text is only ever added as text, so a name or a label cannot become markup.

import { isAbort, messageOf, showError } from "./notices.js";

/** @typedef {Node | string | null | undefined | false} Child An empty or false child is left out. */

/**
 * Create an element with properties and children, as hyperscript's `h` does.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[T], "style">>} properties
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  return fill(element, ...children);
}

/**
 * Replace an element's children, and return the element.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const present = /** @type {(Node | string)[]} */ (children.filter(Boolean));
  element.replaceChildren(...present);
  return element;
}

/** @param {string} id The id of an element in index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Return a row of controls or text.
 * @param {Child[]} children
 */
export function row(...children) {
  return h("div", { className: "row" }, ...children);
}

/**
 * Return a button. The option `key` names the keyboard shortcut to show on the button.
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {{key?: string, className?: string, title?: string, ariaLabel?: string}} options
 */
export function button(text, onclick, { key, ...properties } = {}) {
  const element = h("button", { type: "button", onclick, ...properties }, text);
  if (key) element.append(h("kbd", { ariaHidden: "true" }, key));
  return element;
}

/**
 * Return a drop-down list.
 * @param {string} name The name that a screen reader says.
 * @param {Record<string, string>} options The text of each option, by its value.
 * @param {string | null} selectedValue
 * @param {(value: string) => unknown} onchange
 */
export function select(name, options, selectedValue, onchange = () => {}) {
  const element = h("select", { ariaLabel: name });
  for (const [value, text] of Object.entries(options)) {
    element.append(h("option", { value, selected: value === selectedValue }, text));
  }
  element.onchange = () => onchange(element.value);
  return element;
}

/**
 * Return a control with its caption, which follows a checkbox and precedes any other control.
 * @param {string} caption
 * @param {HTMLElement} control
 */
export function field(caption, control) {
  const isCheckbox = control instanceof HTMLInputElement && control.type === "checkbox";
  const children = isCheckbox ? [control, caption] : [caption, control];
  return h("label", { className: "field" }, ...children);
}

/**
 * Return a form that Enter submits. It takes one submission at a time, and shows an error beside its fields.
 * @param {() => unknown} onsubmit
 * @param {Child[]} children
 */
export function form(onsubmit, ...children) {
  const element = h("form", { className: "row" }, ...children);
  const errorNote = h("p", { className: "bad form-error", role: "alert" });
  element.oninput = () => errorNote.remove();
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    errorNote.remove();
    try {
      await onsubmit();
    } catch (error) {
      if (!element.isConnected) showError(error);
      else if (!isAbort(error)) element.append(fill(errorNote, ...withCode(messageOf(error))));
    }
    element.ariaBusy = null;
  };
  return element;
}

/**
 * Return a button that asks for a file.
 * @param {string} text
 * @param {(file: File) => unknown} onfile
 */
export function filePicker(text, onfile) {
  const input = h("input", { type: "file", hidden: true });
  input.onchange = () => {
    const file = input.files?.[0];
    if (file) onfile(file);
    input.value = "";
  };
  const openButton = button(text, () => input.click());
  return h("span", {}, openButton, input);
}

/**
 * Open a dialog, which is removed when it closes.
 * @param {string} title
 * @param {Child[]} children
 */
export function openDialog(title, ...children) {
  const closeButton = button("Close", () => dialog.close(), { key: "Esc", className: "quiet" });
  const dialog = h("dialog", { ariaLabel: title }, h("h2", {}, title), ...children, closeButton);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Split a message into children, with the commands between backticks set as code.
 * @param {Child} message
 * @returns {Child[]}
 */
export function withCode(message) {
  if (typeof message !== "string") return [message];
  return message.split("`").map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part));
}

/**
 * Return what a view shows in place of content: a title, and advice on what to do.
 * @param {string} title
 * @param {Child[]} advice
 */
export function emptyState(title, ...advice) {
  return h("div", { className: "empty" }, h("h2", {}, title), h("p", {}, ...advice.flatMap(withCode)));
}

/** @param {string} colour */
export function swatch(colour) {
  const element = h("span", { className: "swatch" });
  element.style.background = colour;
  return element;
}

/**
 * @param {string[]} header
 * @param {Child[][]} rows
 */
export function table(header, rows) {
  const head = h("thead", {}, tableRow("th", header));
  const body = h("tbody", {}, ...rows.map((cells) => tableRow("td", cells)));
  return h("table", {}, head, body);
}

/**
 * @param {"th" | "td"} cellTag
 * @param {Child[]} cells
 */
function tableRow(cellTag, cells) {
  return h("tr", {}, ...cells.map((cell) => h(cellTag, {}, cell)));
}
