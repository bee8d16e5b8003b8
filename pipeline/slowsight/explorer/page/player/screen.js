// The picture, with regions and tracks drawn over it. The wheel zooms into it, and dragging moves it.

import { painter } from "../canvas.js";
import { h } from "../dom.js";
import { clamp } from "../format.js";

/** @import { Player } from "./player.js" */

const TRAIL = 30;
const [OWN, OTHER] = ["#ffd23f", "#5fd0ff"];

/** @param {Player} player @param {Details} details @param {() => boolean} showsMarks @param {AbortSignal} signal */
export function screen(player, details, showsMarks, signal) {
  const canvas = h("canvas", { id: "screen", role: "img", ariaLabel: "The frame" });
  let [zoom, centreX, centreY] = [1, 0.5, 0.5];
  let box = { left: 0, top: 0, width: 1, height: 1 };

  /** @param {CanvasRenderingContext2D} context */
  function drawMarks(context, /** @type {Picture} */ picture) {
    const x = (/** @type {number} */ column) => box.left + (column * box.width) / details.size[1];
    const y = (/** @type {number} */ row) => box.top + (row * box.height) / details.size[0];
    const use = (/** @type {string} */ clip) => {
      context.strokeStyle = context.fillStyle = clip === player.clip.id ? OWN : OTHER;
    };
    Object.assign(context, { lineWidth: 1.5, lineJoin: "round", shadowColor: "#000", shadowBlur: 2 });
    for (const {
      clip,
      name,
      box: [top, left, height, width],
    } of details.regions.toReversed()) {
      use(clip);
      context.strokeRect(x(left), y(top), x(left + width) - x(left), y(top + height) - y(top));
      context.fillText(name, x(left) + 4, y(top) + 9);
    }
    for (const [number, { clip, name }] of details.subjects.entries()) {
      const [column, row, length, heading] = picture.poses[number] ?? [];
      if (column == null || row == null) continue;
      use(clip);
      const radius = Math.max((y(length ?? 0) - y(0)) * 0.7, 6);
      context.beginPath();
      context.arc(x(column), y(row), radius, 0, 2 * Math.PI);
      if (heading != null) {
        context.moveTo(x(column) + radius * Math.cos(heading), y(row) + radius * Math.sin(heading));
        context.lineTo(x(column) + (radius + 8) * Math.cos(heading), y(row) + (radius + 8) * Math.sin(heading));
      }
      context.moveTo(x(column), y(row));
      for (let frame = picture.frame - 1; frame > picture.frame - TRAIL; frame--) {
        const [before, above] = player.reel.frames.get(frame)?.[0].poses[number] ?? [];
        if (before != null && above != null) context.lineTo(x(before), y(above));
      }
      context.stroke();
      context.fillText(name, x(column) + 0.8 * radius + 2, y(row) - 0.8 * radius - 2);
    }
  }

  const redraw = painter(
    canvas,
    (context, width, height) => {
      canvas.classList.toggle("waiting", player.shown?.picture.frame !== player.frame);
      if (!player.shown) return;
      const { picture, bitmap } = player.shown;
      const { part } = player.reel;
      const isSource = part !== "stored" && !picture.note;
      const wide =
        bitmap.width * (isSource && (part === "whole" || !details.subjects.length) ? details.pixelAspect : 1);
      const scale = zoom * Math.min(width / wide, height / bitmap.height);
      const [across, down] = [wide * scale, bitmap.height * scale];
      const [marginX, marginY] = [Math.min(width / across, 1) / 2, Math.min(height / down, 1) / 2];
      [centreX, centreY] = [clamp(centreX, marginX, 1 - marginX), clamp(centreY, marginY, 1 - marginY)];
      box = { left: width / 2 - centreX * across, top: height / 2 - centreY * down, width: across, height: down };
      Object.assign(context, { imageSmoothingEnabled: isSource && scale < 6, imageSmoothingQuality: "medium" });
      context.drawImage(bitmap, box.left, box.top, across, down);
      if (isSource && part === "whole" && showsMarks()) drawMarks(context, picture);
      canvas.dataset.frame = String(picture.frame);
    },
    signal,
  );

  canvas.onwheel = (event) => {
    event.preventDefault();
    const before = zoom;
    zoom = clamp(zoom * Math.exp(-event.deltaY / 400), 1, 32);
    centreX += ((event.offsetX - box.left) / box.width - centreX) * (1 - before / zoom);
    centreY += ((event.offsetY - box.top) / box.height - centreY) * (1 - before / zoom);
    redraw();
  };
  canvas.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    [centreX, centreY] = [centreX - event.movementX / box.width, centreY - event.movementY / box.height];
    redraw();
  };
  canvas.ondblclick = () => {
    zoom = zoom > 1 ? 1 : 3;
    redraw();
  };
  return { canvas, redraw };
}
