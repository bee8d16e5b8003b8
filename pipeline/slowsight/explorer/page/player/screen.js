// A player's picture in a viewport, with the time of day, and a note if it is not the picture that was asked for.

import { h } from "../dom.js";

/** @import { Player } from "./player.js" */
/** @import { Viewport } from "./viewport.js" */

/**
 * @param {HTMLElement} element
 * @param {string} text
 */
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export class Screen {
  #note = h("p", { className: "overlay", role: "status" });
  #clock = h("p", { className: "on-picture clock" });
  #frame = "";

  /**
   * @param {Viewport} viewport
   * @param {boolean} isBlind
   */
  constructor(viewport, isBlind) {
    this.viewport = viewport;
    this.isBlind = isBlind;
    viewport.canvas.id = "screen";
    viewport.element.append(this.#clock, this.#note);
    viewport.ondraw = () => {
      viewport.canvas.dataset.frame = this.#frame;
    };
  }

  /**
   * @param {Player} player
   * @param {Details} details
   */
  show(player, details) {
    setText(this.#note, this.#describeProblem(player));
    const isWaiting = player.shown?.picture.frame !== player.frame && !player.playing;
    this.viewport.canvas.classList.toggle("waiting", isWaiting);
    if (!player.shown) return;
    const { picture, bitmap } = player.shown;
    const { part } = player.cache;
    const isFromSource = part !== "stored" && !picture.note;
    const hasSourcePixels = isFromSource && (part === "whole" || !details.subjects.length);
    const size = isFromSource && part === "whole" ? details.size : null;
    const pixelAspect = hasSourcePixels ? details.pixelAspect : 1;
    this.#frame = String(picture.frame);
    setText(this.#clock, this.isBlind ? "" : picture.clock);
    this.viewport.show({ bitmap, size, pixelAspect, isSmooth: isFromSource });
  }

  /** @param {Player} player */
  #describeProblem(player) {
    const reason = player.shown?.picture.note;
    if (!player.errorMessage && !reason) return "";
    if (this.isBlind) return "The video cannot be read here.";
    return player.errorMessage || `These are the small frames that were analysed. The video cannot be used: ${reason}.`;
  }
}
