// Building elements. Text is only ever added as text, so a name or a label cannot become markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[T], "style">>} properties
 * @param {Child[]} children
 */
export function h(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), /** @type {object} */ (properties)), ...children);
}

/**
 * Replace an element's children.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} text @param {() => unknown} onclick @param {{key?: string, className?: string, title?: string, ariaLabel?: string}} more */
export function button(text, onclick, { key, ...more } = {}) {
  return h("button", { type: "button", onclick, ...more }, text, key && h("kbd", { ariaHidden: "true" }, key));
}

/** @param {string} name @param {Record<string, string>} options @param {string | null} value @param {(value: string) => unknown} onchange */
export function select(name, options, value, onchange = () => {}) {
  const choices = Object.entries(options).map(([key, text]) =>
    h("option", { value: key, selected: key === value }, text),
  );
  const element = h("select", { ariaLabel: name }, ...choices);
  element.onchange = () => onchange(element.value);
  return element;
}

/** @param {string} text @param {HTMLElement} control */
export function field(text, control) {
  const isBox = control instanceof HTMLInputElement && control.type === "checkbox";
  return h("label", { className: "field" }, ...(isBox ? [control, text] : [text, control]));
}

/** A form that Enter submits. @param {() => unknown} action @param {Child[]} children */
export function form(action, ...children) {
  const element = h("form", { className: "row" }, ...children);
  element.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
  return element;
}

/** A button that asks for a file. @param {string} text @param {(file: File) => unknown} onfile */
export function chooser(text, onfile) {
  const input = h("input", { type: "file", hidden: true });
  input.onchange = () => {
    if (input.files?.[0]) onfile(input.files[0]);
    input.value = "";
  };
  return h(
    "span",
    {},
    button(text, () => input.click()),
    input,
  );
}

/** Open a dialog, which is removed when it closes. @param {string} title @param {Child[]} children */
export function dialog(title, ...children) {
  const close = button("Close", () => element.close(), { key: "Esc", className: "quiet" });
  const element = h("dialog", { ariaLabel: title }, h("h2", {}, title), ...children, close);
  element.onclose = () => element.remove();
  document.body.append(element);
  element.showModal();
  return element;
}

/** Set the commands in a message, which stand between backticks, as code. @param {Child} text @returns {Child[]} */
export function withCode(text) {
  return typeof text === "string" ? text.split("`").map((part, n) => (n % 2 ? h("code", {}, part) : part)) : [text];
}

/** What a view shows when it has nothing yet. @param {string} title @param {Child[]} advice */
export function empty(title, ...advice) {
  return h("div", { className: "empty" }, h("h2", {}, title), h("p", {}, ...advice.flatMap(withCode)));
}

/** @param {string} colour */
export function swatch(colour) {
  const element = h("span", { className: "swatch" });
  element.style.background = colour;
  return element;
}

/** @param {string[]} header @param {Child[][]} rows */
export function table(header, rows) {
  const line = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ cells) =>
    h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  return h("table", {}, h("thead", {}, line("th", header)), h("tbody", {}, ...rows.map((row) => line("td", row))));
}
