// A canvas that stays sharp, and is drawn again when its size or the theme changes.

import { on } from "./store.js";

/**
 * Return a function that asks for the canvas to be drawn, which happens at most once for each refresh of the screen.
 * @param {HTMLCanvasElement} canvas
 * @param {(context: CanvasRenderingContext2D, width: number, height: number) => void} draw It works in CSS pixels.
 * @param {AbortSignal} signal
 */
export function painter(canvas, draw, signal) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  let asked = false;
  const paint = () => {
    asked = false;
    const { clientWidth: width, clientHeight: height } = canvas;
    const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (signal.aborted || !width || !height) return;
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    context.save();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.clearRect(0, 0, width, height);
    Object.assign(context, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    draw(context, width, height);
    context.restore();
  };
  const redraw = () => {
    if (!asked) requestAnimationFrame(paint);
    asked = true;
  };
  const observer = new ResizeObserver(redraw);
  observer.observe(canvas);
  signal.addEventListener("abort", () => observer.disconnect());
  on("theme", redraw, signal);
  return redraw;
}
