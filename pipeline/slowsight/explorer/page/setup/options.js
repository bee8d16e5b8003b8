// The question of what the footage is, and the few options that each kind has.

import { field, fill, h, select } from "../dom.js";
import { browserTimeZone } from "./draft.js";

/** @import { Draft, Kind } from "./draft.js" */

const MAX_ANIMALS = 100;
/** @type {Record<Kind, string>} */
const KINDS = {
  camera: "A fixed camera, to find what happened",
  animals: "Animals to follow",
  other: "Something else",
};

/**
 * Return a field for a number of animals. A number that cannot be is explained, and not passed on.
 * @param {number} value
 * @param {(animals: number) => unknown} onchange
 */
export function animalsInput(value, onchange) {
  const input = h("input", { type: "number", min: "1", max: `${MAX_ANIMALS}`, required: true, value: `${value}` });
  input.onchange = () => input.reportValidity() && onchange(input.valueAsNumber);
  return input;
}

/** @param {Draft} draft */
function animalOptions(draft) {
  const { survey } = draft;
  const number = animalsInput(draft.general.follow ?? 1, (follow) => {
    // Points that were made for another number of animals no longer fit.
    const files = Object.entries(draft.chosen.files).map(([id, own]) => {
      const { point_at: points, point_frame: _, ...rest } = own;
      return [id, points && !own.follow && Object.keys(points).length !== follow ? rest : own];
    });
    draft.update({ general: { ...draft.chosen.general, follow }, files: Object.fromEntries(files) });
  });
  const numberField = field("Animals in each picture or arena", number);
  numberField.hidden = Boolean(draft.general.tracks);

  /** @type {Record<string, string>} */
  const sources = { "": "Found in the picture" };
  if (survey.usual.tracks) sources[survey.usual.tracks] = "From track files, as set earlier";
  for (const [format, example] of Object.entries(survey.trackFormats)) sources[format] = `From files like ${example}`;
  const source = select("Positions", sources, draft.general.tracks ?? "", (format) => {
    const { tracks: _, ...rest } = draft.chosen.general;
    const asEarlier = format === survey.usual.tracks;
    const change = format ? { tracks: format } : { follow: number.valueAsNumber || 1, tracks: null };
    numberField.hidden = format !== "";
    draft.update({ general: asEarlier ? {} : { ...rest, ...change } });
  });
  return [Object.keys(sources).length > 1 && field("Positions", source), numberField];
}

/** @param {Draft} draft */
function cameraOptions(draft) {
  const current = draft.general.timezone ?? "";
  /** @type {Record<string, string>} */
  const zones = { "": "Not stated", [browserTimeZone]: `${browserTimeZone} (this computer)` };
  for (const name of [current, "UTC", ...Intl.supportedValuesOf("timeZone")]) zones[name] ??= name;
  const zone = select("Time zone", zones, current, (timezone) => {
    draft.update({ clock: { ...draft.chosen.clock, timezone } });
  });
  const utc = h("input", { type: "checkbox", checked: Boolean(draft.general.utc_clock) });
  utc.onchange = () => draft.update({ clock: { ...draft.chosen.clock, utc_clock: utc.checked } });
  return [field("Time zone", zone), field("The camera writes UTC, not local time", utc)];
}

/** @param {Draft} draft */
export function optionsPanel(draft) {
  const options = h("div", { className: "setup-options" });
  const lines = Object.entries(KINDS).map(([kind, caption]) => {
    const radio = h("input", { type: "radio", name: "kind", value: kind, checked: kind === draft.kind });
    radio.onchange = () => {
      draft.chooseKind(/** @type {Kind} */ (kind));
      showOptions();
    };
    return { kind, label: h("label", { className: "field" }, radio, caption) };
  });

  function showOptions() {
    if (draft.kind === "animals") fill(options, ...animalOptions(draft));
    else if (draft.kind === "camera") fill(options, ...cameraOptions(draft));
    else fill(options);
    lines.find((line) => line.kind === draft.kind)?.label.after(options);
  }

  const panel = h("fieldset", {}, h("legend", {}, "What is the footage?"), ...lines.map((line) => line.label));
  showOptions();
  return panel;
}
