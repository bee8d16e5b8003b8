// Saying where the crop began in which a track file's positions were found.

import { field, h, row } from "../dom.js";
import { drawPoints } from "./marks.js";
import { positionOf } from "./tools.js";

/** @import { Subjects } from "./draft.js" */
/** @import { Tool } from "./tools.js" */

/**
 * @param {Subjects} reading
 * @param {() => void} redraw
 * @returns {Tool}
 */
export function cropTool(reading, redraw) {
  const [top, left] = (reading.tracks_offset ?? [0, 0]).map((pixels) => {
    return h("input", { type: "number", step: "any", required: true, value: `${pixels}`, oninput: redraw });
  });
  return {
    advice: "If the tracking program saw only a part of the picture, give that part's top left corner, in pixels.",
    action: "Use this corner",
    canShare: true,
    controls: row(field("Top", top), field("Left", left)),
    pointer: {
      click: (point) => {
        [left.valueAsNumber, top.valueAsNumber] = positionOf(point);
      },
    },
    overlay: (context, transform) => {
      drawPoints(context, transform, [{ name: "corner", position: [left.valueAsNumber, top.valueAsNumber] }]);
    },
    change: () => ({ tracks_offset: [top.valueAsNumber, left.valueAsNumber] }),
  };
}
