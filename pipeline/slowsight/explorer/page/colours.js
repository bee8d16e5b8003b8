// Colours for labels and states, and the theme's own for drawing on a canvas.

const DISTINCT = ["#e69f00", "#56b4e9", "#2fb58a", "#e5739f", "#c7c22e", "#9b8cf0", "#ee6f45", "#5fd0cd", "#b98e68"];
export const GREY = "#98a2b0";

/** @param {number} number */
export function colourOf(number) {
  return number < 0 ? GREY : (DISTINCT[number] ?? `hsl(${(number * 137.5) % 360} 55% 62%)`);
}

/** States have paler colours than labels, in another order. @param {number} state */
export function stateColour(state) {
  return state < 0 ? GREY : `hsl(${(215 + state * 137.5) % 360} 42% 68%)`;
}

/** Return a function that gives the value of one of the style sheet's colours. @param {HTMLElement} element */
export function themeOf(element) {
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {"text" | "muted" | "line" | "accent" | "sunken"} */ name) => {
    element.style.color = `var(--${name})`;
    known[name] ??= getComputedStyle(element).color;
    return known[name];
  };
}
