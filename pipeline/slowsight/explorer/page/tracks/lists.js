// The lists beside the picture: the doubts to check, those that were passed, the animals and the corrections.

import { describePosition } from "../card.js";
import { button, fill, h, row } from "../dom.js";
import { count } from "../format.js";
import { clips, store } from "../store.js";
import { clipName, DONE, describeFrames, exactPercent, explain, nameOf, whoseDoubt } from "./wording.js";

/** @import { Child } from "../dom.js" */
/** @import { Animal, Correction, Doubt, Review } from "./review.js" */
/** @typedef {"open" | "passed" | "animals" | "corrections"} ListName */
/**
 * @typedef {object} ListActions
 * @property {(doubt: Doubt) => unknown} showDoubt
 * @property {(animal: Animal | null) => unknown} showOnly
 * @property {(correction: Correction) => unknown} showCorrection
 * @property {(correction: Correction, description: string) => unknown} undoCorrection
 * @property {() => unknown} listMore
 * @property {(name: ListName) => unknown} onchoose
 */

const TITLES = { open: "To check", passed: "Passed", animals: "Animals", corrections: "Corrections" };
const WHEN_EMPTY = {
  open: "Nothing is left to check.",
  passed: "You have passed no doubt as fine.",
  animals: "No animal has that in its name.",
  corrections: "There are no corrections.",
};

/**
 * Return a button that fills a row of a list.
 * @param {string} id
 * @param {() => unknown} onclick
 * @param {Child[]} lines
 */
function entry(id, onclick, ...lines) {
  const element = h("button", { type: "button", className: "entry", onclick }, ...lines);
  element.dataset.id = id;
  return element;
}

export class Lists {
  /** @type {ListName} */
  name = "open";
  #tabs = h("div", { className: "list-tabs" });
  #restriction = h("div");
  #finder = h("input", { type: "search", placeholder: "Find an animal", ariaLabel: "Find an animal" });
  #list = h("ul");
  element = h("section", { className: "track-lists" }, this.#tabs, this.#restriction, this.#finder, this.#list);
  /** @type {string | null} */
  #currentId = null;

  /**
   * @param {Review} review
   * @param {ListActions} actions
   */
  constructor(review, actions) {
    this.review = review;
    this.actions = actions;
    this.#finder.oninput = () => this.render();
  }

  /** @param {string | null} name */
  choose(name) {
    this.name = name && Object.hasOwn(TITLES, name) ? /** @type {ListName} */ (name) : "open";
    this.render();
    this.#list.scrollTop = 0;
    this.highlight(this.#currentId);
    this.actions.onchoose(this.name);
  }

  render() {
    const { data, only, most } = this.review;
    const focusedId = this.element.querySelector("button:focus-visible")?.getAttribute("data-id");
    const totals = {
      open: data.open.total,
      passed: data.passed.total,
      animals: data.animals.length,
      corrections: data.corrections.length,
    };
    fill(this.#tabs, ...Object.entries(totals).map(([name, total]) => this.#tab(name, total)));
    const showAll = button("All animals", () => this.actions.showOnly(null));
    const restricted = only && row(h("span", { className: "name" }, `Only ${clipName(only)}`), showAll);
    fill(this.#restriction, restricted).hidden = !only;
    this.#finder.hidden = this.name !== "animals";

    const items = this.#items();
    const total = this.name === "animals" ? this.#foundAnimals().length : totals[this.name];
    const more = total > most && button(`List more of the ${total.toLocaleString("en")}`, this.actions.listMore);
    const end = total ? more : h("p", { className: "muted" }, WHEN_EMPTY[this.name]);
    fill(this.#list, ...items, end && h("li", { className: "list-end" }, end));
    this.#mark();
    if (focusedId) this.#buttonWith(focusedId)?.focus();
  }

  /**
   * Mark the entry that the picture shows, and bring it into sight.
   * @param {string | null} id
   */
  highlight(id) {
    this.#currentId = id;
    this.#mark()?.scrollIntoView({ block: "nearest" });
  }

  #mark() {
    const current = this.#buttonWith(this.#currentId);
    for (const other of this.#list.querySelectorAll("[aria-current]")) other.ariaCurrent = null;
    if (current) current.ariaCurrent = "true";
    return current;
  }

  /** @param {string | null} id */
  #buttonWith(id) {
    return [...this.element.querySelectorAll("button")].find((element) => element.dataset.id === id);
  }

  /**
   * @param {string} name
   * @param {number} total
   */
  #tab(name, total) {
    const plural = TITLES[/** @type {ListName} */ (name)];
    const title = total === 1 ? plural.replace(/s$/, "") : plural;
    const tab = entry(name, () => this.choose(name), h("strong", {}, total.toLocaleString("en")), " ", title);
    tab.ariaPressed = String(name === this.name);
    return tab;
  }

  #items() {
    const { data, most } = this.review;
    if (this.name === "corrections") return data.corrections.slice(0, most).map((made) => this.#correctionItem(made));
    if (this.name !== "animals") return data[this.name].rows.map((doubt) => this.#doubtItem(doubt));
    return this.#foundAnimals()
      .slice(0, most)
      .map((animal) => this.#animalItem(animal));
  }

  /** Return the animals that the user looks for, those with most doubt first. */
  #foundAnimals() {
    const wanted = this.#finder.value.trim().toLowerCase();
    const found = this.review.data.animals.filter((animal) => clipName(animal.clip).toLowerCase().includes(wanted));
    return found.sort((first, second) => second.doubted - first.doubted || first.found - second.found);
  }

  /** @param {Doubt} doubt */
  #doubtItem(doubt) {
    const name = whoseDoubt(doubt, this.review.animals);
    const lines = [
      h("strong", {}, explain(doubt.reason).title),
      h("span", { className: "name", title: name }, name),
      h("span", { className: "muted" }, describePosition(doubt)),
    ];
    const showButton = entry(doubt.id, () => this.actions.showDoubt(doubt), ...lines);
    return h("li", {}, showButton);
  }

  /** @param {Animal} animal */
  #animalItem(animal) {
    const name = clipName(animal.clip);
    const lines = [
      h("strong", { className: "name", title: name }, name),
      h("span", {}, `${exactPercent(animal.found)} found, ${exactPercent(animal.doubted)} in doubt`),
      h("span", { className: "muted" }, animal.open ? `${count(animal.open, "doubt")} to check` : "Nothing to check"),
    ];
    const showButton = entry(animal.clip, () => this.actions.showOnly(animal), ...lines);
    return h("li", {}, showButton);
  }

  /** @param {Correction} made */
  #correctionItem(made) {
    const ids = made.other ? [made.clip, made.other] : [made.clip];
    const what = `${DONE[made.action]} ${ids.map((id) => nameOf(this.review.animals.get(id))).join(" and ")}`;
    const frames = describeFrames([made.start_frame, made.stop_frame], clips.get(made.clip));
    const lines = [
      h("strong", {}, what),
      h("span", { className: "name", title: made.arena }, made.arena),
      h("span", { className: "muted" }, made.applies ? frames : "It does not apply to the footage as it is now."),
    ];
    const showButton = entry(made.id, () => this.actions.showCorrection(made), ...lines);
    showButton.disabled = !made.applies;
    const description = made.applies ? `${what} ${frames} of ${made.arena}` : `${what} of ${made.arena}`;
    const undo = () => this.actions.undoCorrection(made, description);
    return h("li", {}, showButton, !store.isReadOnly && button("Undo", undo, { ariaLabel: `Undo: ${description}` }));
  }
}
