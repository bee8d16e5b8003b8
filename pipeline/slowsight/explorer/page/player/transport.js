// The transport controls: the row of buttons, and the keys, that move through a clip.

import { button, form, h, row } from "../dom.js";
import { clamp, formatTime } from "../format.js";
import { bindKeys } from "../keys.js";
import { showError } from "../notices.js";
import { get } from "../server.js";
import { clips } from "../store.js";

/** @import { Panel } from "./panel.js" */

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64];
const ZOOM_FACTOR = 2;

/** @param {string} arrowKey */
function directionOf(arrowKey) {
  return arrowKey.endsWith("Left") ? -1 : 1;
}

/**
 * Name the frame that is on the screen, and not a frame that is still on its way.
 * @param {Panel} panel
 */
function describeShownFrame({ onScreen, options }) {
  if (!onScreen || options.blind) return "";
  const { clip, picture } = onScreen;
  if (!clip.rate) return `frame ${picture.frame}`;
  return `${formatTime(picture.time)} of ${formatTime(clip.seconds)} · frame ${picture.frame}`;
}

/**
 * Return the form that goes to a typed time, frame or range, and its field.
 * @param {Panel} panel
 */
function goToForm(panel) {
  const input = h("input", {
    placeholder: "Go to time or frame",
    ariaLabel: "Go to a time, frame or range",
    title: "Such as 1:30, 90 s, frame 37, a time of day, or 1:30 to 1:45",
    size: 15,
  });

  async function goToTypedPlace() {
    const params = { clip: panel.current?.clip.id, place: input.value };
    /** @type {{clip: string, start: number, stop: number}} */
    const { clip: clipId, start, stop } = await get("moment", params, panel.signal);
    const clip = clips.get(clipId);
    const isOtherClip = clip !== undefined && clipId !== params.clip;
    if (isOtherClip && !panel.options.playsOn) throw new Error(`That time is in another file: ${clip.name}.`);
    input.value = "";
    input.blur();
    /** @type {Span | null} */
    const range = stop - start > 1 ? [start, stop] : null;
    if (isOtherClip) {
      panel.open(clip, { frame: start, range }).catch(showError);
      return;
    }
    if (range) panel.range = range;
    panel.seek(start);
  }

  const element = form(goToTypedPlace, input);
  element.classList.add("go-to");
  return { element, input };
}

/**
 * Return the row of controls, the buttons that zoom the timeline, and a function that brings them up to date.
 * @param {Panel} panel
 * @param {{hasKeys: boolean, hasTimeline: boolean}} parts
 * @param {AbortSignal} signal
 */
export function transportControls(panel, { hasKeys, hasTimeline }, signal) {
  const { blind } = panel.options;
  const readout = h("output", { id: "readout", ariaLive: "off" });
  const goTo = goToForm(panel);
  const playButton = button("Play", togglePlay, { className: "primary play", title: "Space" });
  const loopButton = button("Loop", toggleLoop, { key: hasKeys ? "L" : "", title: "Play the range over and over" });
  const speedOptions = SPEEDS.map((speed) => h("option", {}, `${speed}×`));
  const speedSelect = h("select", { ariaLabel: "Speed", onchange: () => changeSpeed(0) }, ...speedOptions);

  function togglePlay() {
    if (panel.playing) panel.pause();
    else panel.resume();
  }

  function toggleLoop() {
    if (!panel.isLooping) panel.play("loop");
    else panel.current?.player.confine(blind ? panel.range : null, false);
    panel.update();
  }

  /** @param {number} frames */
  function stepBy(frames) {
    if (!panel.current) return;
    const { player } = panel.current;
    player.playing = false;
    player.seek(player.frame + frames);
  }

  /** @param {number} seconds */
  function skipBy(seconds) {
    const player = panel.current?.player;
    player?.seek(player.frame + seconds * player.rate);
  }

  /** @param {number} step 1 for the next faster speed than the list shows, or -1 for the next slower one. */
  function changeSpeed(step) {
    panel.speed = SPEEDS[clamp(speedSelect.selectedIndex + step, 0, SPEEDS.length - 1)];
    panel.update();
  }

  /** @param {number} factor */
  function zoomTimeline(factor) {
    panel.current?.timeline.zoom(factor, panel.frame);
  }

  function update() {
    const position = describeShownFrame(panel);
    const speedIndex = SPEEDS.findLastIndex((speed) => speed <= panel.speed);
    const playText = panel.playing ? "Pause" : "Play";
    readout.textContent = position;
    if (playButton.textContent !== playText) playButton.textContent = playText;
    loopButton.ariaPressed = String(panel.isLooping);
    if (speedSelect.selectedIndex !== speedIndex) speedSelect.selectedIndex = speedIndex;
    if (!panel.current) return;
    panel.current.timeline.canvas.ariaValueText = position;
    panel.current.timeline.canvas.ariaValueNow = String(panel.frame);
  }

  /** @type {import("../keys.js").Binding[]} */
  const timelineKeys = [
    { keys: ["g"], help: "Go to a time, a frame or a range", action: () => goTo.input.focus() },
    {
      keys: ["+", "=", "-"],
      shown: "+ −",
      help: "Zoom the timeline",
      repeats: true,
      action: (key) => zoomTimeline(key === "-" ? ZOOM_FACTOR : 1 / ZOOM_FACTOR),
    },
    {
      keys: ["Home", "End"],
      shown: "Home, End",
      help: "The first or last frame",
      action: (key) => panel.seek(key === "End" ? Infinity : 0),
    },
  ];
  /** @type {import("../keys.js").Binding[]} */
  const playKeys = [
    { keys: ["l"], help: "Play the range over and over, or stop doing so", action: toggleLoop },
    { keys: ["[", "]"], help: "Slower or faster", action: (key) => changeSpeed(key === "[" ? -1 : 1) },
    {
      keys: ["Shift+ArrowLeft", "Shift+ArrowRight"],
      shown: "Shift+← →",
      help: "A second back or on",
      repeats: true,
      action: (key) => skipBy(directionOf(key)),
    },
    {
      keys: ["ArrowLeft", "ArrowRight"],
      shown: "← →",
      help: "A frame back or on",
      repeats: true,
      action: (key) => stepBy(directionOf(key)),
    },
    { keys: [" "], shown: "Space", help: "Play or pause", action: togglePlay },
  ];
  if (hasKeys) bindKeys(hasTimeline ? [...timelineKeys, ...playKeys] : playKeys, signal);
  const element = row(
    playButton,
    button("‹", () => stepBy(-1), { ariaLabel: "Previous frame", title: "Previous frame" }),
    button("›", () => stepBy(1), { ariaLabel: "Next frame", title: "Next frame" }),
    speedSelect,
    loopButton,
    panel.extraControls,
    readout,
  );
  if (hasTimeline) element.append(goTo.element);
  const zoomButtons = row(
    button("−", () => zoomTimeline(ZOOM_FACTOR), { ariaLabel: "Zoom out", title: "Show more of the timeline" }),
    button("+", () => zoomTimeline(1 / ZOOM_FACTOR), { ariaLabel: "Zoom in", title: "Zoom into the timeline" }),
  );
  return { element, zoomButtons, update };
}
