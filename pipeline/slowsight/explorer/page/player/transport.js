// The row of controls, and the keys, that move through a clip.

import { button, form, h } from "../dom.js";
import { clamp, clock } from "../format.js";
import { bind } from "../keys.js";
import { report } from "../notices.js";
import { get } from "../server.js";

/** @import { Player } from "./player.js" */
/** @import { Timeline } from "./timeline.js" */

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16];

/** @param {Player} player @param {Timeline} timeline @param {AbortSignal} signal */
export function transport(player, timeline, signal) {
  const { clip } = player;
  const readout = h("output", { id: "readout", ariaLive: "off" });
  const place = h("input", { placeholder: "Go to 1:30 or #200", ariaLabel: "Go to a time, frame or range", size: 15 });
  const play = button("Play", toggle, { className: "primary", title: "Space" });
  const speeds = SPEEDS.map((each) => h("option", { selected: each === 1 }, `${each}×`));
  const speed = h("select", { ariaLabel: "Speed", onchange: () => changeSpeed(0) }, ...speeds);

  function toggle() {
    player.loop = null;
    player.play(!player.playing);
  }

  /** @param {number} frames */
  function step(frames) {
    player.playing = false;
    player.seek(player.frame + frames);
  }

  /** @param {number} places */
  function changeSpeed(places) {
    speed.selectedIndex = clamp(speed.selectedIndex + places, 0, SPEEDS.length - 1);
    player.speed = SPEEDS[speed.selectedIndex];
  }

  async function goTo() {
    /** @type {{start: number, stop: number}} */
    const { start, stop } = await get("moment", { clip: clip.id, place: place.value }, signal);
    if (stop - start > 1) timeline.selection = [start, stop];
    place.value = "";
    place.blur();
    player.seek(start);
  }

  /** The readout names the frame that is on the screen, and not one that is still on its way. */
  function update() {
    const picture = player.shown?.picture;
    const time = picture && clip.rate ? `${clock(picture.time)} of ${clock(clip.seconds)} · ` : "";
    readout.textContent = timeline.canvas.ariaValueText = picture ? `${time}frame ${picture.frame}` : "";
    timeline.canvas.ariaValueNow = String(player.frame);
    play.textContent = player.playing ? "Pause" : "Play";
  }

  const zoom = (/** @type {number} */ factor) => timeline.zoom(factor, player.frame);
  const sign = (/** @type {string} */ key) => (key.endsWith("Left") ? -1 : 1);
  bind(
    [
      { keys: ["g"], help: "Go to a time, a frame or a range", action: () => place.focus() },
      {
        keys: ["+", "=", "-"],
        shown: "+ −",
        help: "Zoom the timeline",
        repeats: true,
        action: (key) => zoom(key === "-" ? 2 : 0.5),
      },
      { keys: ["[", "]"], help: "Slower or faster", action: (key) => changeSpeed(key === "[" ? -1 : 1) },
      {
        keys: ["Home", "End"],
        shown: "Home, End",
        help: "The first or last frame",
        action: (key) => player.seek(key === "End" ? clip.frames : 0),
      },
      {
        keys: ["Shift+ArrowLeft", "Shift+ArrowRight"],
        shown: "Shift+← →",
        help: "A second back or on",
        repeats: true,
        action: (key) => player.seek(player.frame + sign(key) * player.rate),
      },
      {
        keys: ["ArrowLeft", "ArrowRight"],
        shown: "← →",
        help: "A frame back or on",
        repeats: true,
        action: (key) => step(sign(key)),
      },
      { keys: [" "], shown: "Space", help: "Play or pause", action: toggle },
    ],
    signal,
  );
  const element = h(
    "div",
    { className: "row" },
    play,
    button("‹", () => step(-1), { ariaLabel: "Previous frame" }),
    button("›", () => step(1), { ariaLabel: "Next frame" }),
    speed,
    readout,
    form(() => goTo().catch(report), place),
    button("−", () => zoom(2), { ariaLabel: "Zoom out" }),
    button("+", () => zoom(0.5), { ariaLabel: "Zoom in" }),
  );
  return { element, update };
}
