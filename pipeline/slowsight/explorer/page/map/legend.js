// The map's legend. It has every colour on the map, and a press on an entry picks out that entry's points.

import { GREY } from "../colours.js";
import { h, swatch } from "../dom.js";

/** @import { Mark, Scale } from "./colouring.js" */

const byName = new Intl.Collator("en", { numeric: true });

/**
 * Return what the marks of one entry share. A label may be called "not labelled", so the name is not enough.
 * @param {Mark} mark
 */
export function entryOf({ name, colour }) {
  return colour === GREY ? `grey:${name}` : `is:${name}`;
}

/** @param {Scale} scale */
function scaleBar({ colours, low, high }) {
  const bar = h("div", { className: "bar" });
  bar.style.background = `linear-gradient(${colours.join()})`;
  return h("div", { className: "scale" }, bar, h("span", {}, low), h("span", {}, high));
}

/**
 * @param {Mark} first
 * @param {Mark} second
 */
function compareMarks(first, second) {
  const greyLast = Number(first.colour === GREY) - Number(second.colour === GREY);
  return greyLast || byName.compare(first.name ?? "", second.name ?? "");
}

/**
 * @param {Mark[]} marks The mark of each point.
 * @param {Scale | undefined} scale
 * @param {string | null} picked The entry whose points are picked out.
 * @param {(entry: string | null) => void} onpick
 */
export function makeLegend(marks, scale, picked, onpick) {
  const named = marks.filter((mark) => mark.name !== null).sort(compareMarks);
  const buttons = Array.from(Map.groupBy(named, entryOf), ([entry, members]) => {
    const { name, colour, isUnknown } = members[0];
    const dot = swatch(isUnknown ? "none" : colour);
    dot.classList.toggle("hollow", Boolean(isUnknown));
    const properties = { className: "chip", title: name ?? "", ariaPressed: String(entry === picked) };
    const total = h("span", { className: "muted" }, members.length.toLocaleString("en"));
    const element = h("button", properties, dot, h("span", { className: "name" }, name), total);
    element.onclick = () => {
      const isPicked = element.ariaPressed !== "true";
      for (const other of buttons) other.ariaPressed = String(isPicked && other === element);
      onpick(isPicked ? entry : null);
    };
    return element;
  });
  return h(
    "div",
    { className: "map-legend", role: "group", ariaLabel: "Legend" },
    buttons.length > 1 && h("p", { className: "muted" }, `Press one of the ${buttons.length} to pick it out.`),
    scale && scaleBar(scale),
    ...buttons,
  );
}
