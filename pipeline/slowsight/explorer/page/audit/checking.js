// Going through an audit's frames, blind. Nothing here may show a clip's name, a time or a prediction.

import { reloadView } from "../address.js";
import { button, emptyState, fill, form, h, row } from "../dom.js";
import { count } from "../format.js";
import { bindKeys } from "../keys.js";
import { clearNotices, messageOf, notify, showError } from "../notices.js";
import { post } from "../server.js";
import { clips } from "../store.js";
import { allAuditsLink, cautionNote } from "./about.js";
import { answerChoices } from "./choices.js";
import { FramePictures } from "./pictures.js";

/** @import { Audit, Seen } from "./about.js" */

const FRAMES_AHEAD = 2; // The stills of this many of the next frames are fetched before their turn.

export class Checking {
  /** The number of the shown frame. After the last frame it is the number of frames. */
  #number = 0;
  /** @type {Map<number, FramePictures>} Those of the shown frame and of the next ones. */
  #pictures = new Map();
  /** Resolves when every answer so far has been saved, or has failed. Answers are sent one at a time, in order. */
  #saving = Promise.resolve();
  #title = h("h1");
  #position = h("span", { className: "muted position" });
  #progress = h("progress", { ariaLabel: "Frames answered" });
  #backButton = button("Back", () => this.#goBack(), { key: "←" });
  #stage = h("div", { className: "audit-stage" });

  /**
   * @param {Audit} audit
   * @param {AbortSignal} signal
   */
  constructor(audit, signal) {
    this.audit = audit;
    this.signal = signal;
    this.choices = answerChoices(audit, (seen) => this.#answer(seen), signal);
    this.ending = this.#makeEnding();
    this.#progress.max = audit.total;
    const togglePlay = () => this.#pictures.get(this.#number)?.togglePlay().catch(showError);
    bindKeys(
      [
        { keys: [" "], shown: "Space", help: "Stop or play the loop", action: togglePlay },
        { keys: ["ArrowRight"], shown: "→", help: "Keep this frame's answer, and go on", action: () => this.#goOn() },
        {
          keys: ["ArrowLeft", "Backspace", "u"],
          shown: "←, Backspace, U",
          help: "Go back, to change an answer",
          action: () => this.#goBack(),
        },
      ],
      signal,
    );
  }

  /** @param {HTMLElement} main */
  start(main) {
    const heading = row(this.#title, this.#position, this.#progress, this.#backButton, allAuditsLink());
    heading.classList.add("audit-heading");
    fill(main, heading, cautionNote(this.audit, this.signal), this.#stage, this.choices.element, this.ending);
    main.focus(); // The link that led here would otherwise take Enter.
    this.#show(this.#firstUnanswered());
  }

  #firstUnanswered() {
    const number = this.audit.frames.findIndex((_, candidate) => !(candidate in this.audit.answers));
    return number < 0 ? this.audit.total : number;
  }

  /** @param {number} number */
  #show(number) {
    const { total, answers } = this.audit;
    this.#number = number;
    const isPastEnd = number === total;
    this.#stage.hidden = isPastEnd;
    this.choices.element.hidden = isPastEnd;
    this.ending.hidden = !isPastEnd;
    this.#backButton.disabled = number === 0;
    this.#progress.value = Object.keys(answers).length;
    this.#position.textContent = isPastEnd ? "" : `Frame ${number + 1} of ${total.toLocaleString("en")}`;
    this.#title.textContent = isPastEnd ? "Audit" : this.#question();
    this.choices.mark(answers[number]);
    for (const [other, pictures] of this.#pictures) {
      pictures.pause();
      pictures.element.classList.remove("in-sight");
      if (other < number || other > number + FRAMES_AHEAD) this.#discard(other);
    }
    if (!isPastEnd) this.#showPictures(number).catch((error) => this.#forgetPictures(number, error));
  }

  #question() {
    if (this.audit.kind === "states") return "Which state is this frame most like?";
    const isAnimal = clips.get(this.audit.frames[this.#number].clip)?.hasTrack;
    const question = isAnimal ? "What does the ringed animal do in this frame?" : "What is in this frame?";
    return this.audit.mayOverlap ? `${question} Tick all that hold.` : question;
  }

  /**
   * Show a frame's pictures, and then fetch the next frames' stills.
   * @param {number} number
   */
  async #showPictures(number) {
    const pictures = this.#picturesOf(number);
    pictures.element.classList.add("in-sight");
    await pictures.stillLoaded;
    if (this.#number !== number) return;
    for (let next = number + 1; next <= number + FRAMES_AHEAD && next < this.audit.total; next++) {
      // A still that fails is fetched again when its turn comes.
      this.#picturesOf(next).stillLoaded.catch(() => this.#number === next || this.#discard(next));
    }
    await pictures.play();
  }

  /** @param {number} number */
  #picturesOf(number) {
    const known = this.#pictures.get(number);
    if (known) return known;
    const { clip, frame } = this.audit.frames[number];
    const listedClip = clips.get(clip);
    if (!listedClip) throw new Error("This frame's clip is no longer in the store.");
    const pictures = new FramePictures(listedClip, frame, this.signal);
    this.#pictures.set(number, pictures);
    this.#stage.append(pictures.element);
    return pictures;
  }

  /** @param {number} number */
  #discard(number) {
    this.#pictures.get(number)?.discard();
    this.#pictures.delete(number);
  }

  /**
   * @param {number} number
   * @param {unknown} error Why the frame's pictures could not be fetched.
   */
  #forgetPictures(number, error) {
    if (this.#number !== number) return;
    this.#discard(number);
    showError(error);
  }

  /** @param {Seen} seen */
  #answer(seen) {
    const number = this.#number;
    // A key that comes before the picture must not answer for a frame that nobody saw.
    if (!this.#pictures.get(number)?.isReady) return;
    clearNotices(["error"]);
    this.audit.answers[number] = seen;
    this.#saving = this.#saving.then(() => this.#save(number, seen));
    this.#show(Math.min(number + 1, this.#firstUnanswered()));
  }

  /**
   * Save an answer. If that fails, its frame is asked about again.
   * @param {number} number
   * @param {Seen} seen
   */
  async #save(number, seen) {
    try {
      await post("answer-audit", { audit: this.audit.id, number, seen });
    } catch (error) {
      delete this.audit.answers[number];
      notify(`Your answer to frame ${number + 1} was not saved. ${messageOf(error)}`, "error");
      if (!this.signal.aborted) this.#show(this.#firstUnanswered());
    }
  }

  #goBack() {
    if (this.#number > 0) this.#show(this.#number - 1);
  }

  #goOn() {
    if (this.#number in this.audit.answers) this.#show(this.#number + 1);
  }

  #makeEnding() {
    const close = async () => {
      await this.#saving;
      await post("close-audit", { audit: this.audit.id });
      reloadView();
    };
    const advice = "You can still go back and change an answer. Once you have seen the result, the answers are fixed.";
    const ending = emptyState(`You have answered ${count(this.audit.total, "frame")}`, advice);
    const keyHint = h("kbd", { ariaHidden: "true" }, "R");
    const closeForm = form(close, h("button", { className: "primary" }, "See the result", keyHint));
    const submit = () => ending.hidden || closeForm.requestSubmit();
    bindKeys([{ keys: ["r"], help: "See the result, once every frame is answered", action: submit }], this.signal);
    ending.append(closeForm);
    return ending;
  }
}
