// What the user has chosen so far. The browser keeps it until a run has read the files, and the store then has it.

import { readLocal, removeLocal, writeLocal } from "../storage.js";

/** @import { Box } from "../player/viewport.js" */
/** @typedef {"camera" | "animals" | "other"} Kind */
/** @typedef {[x: number, y: number]} Position */
/**
 * How subjects are found, or a change to that. In a change, an empty value turns a setting off.
 * @typedef {object} Subjects
 * @property {number | null} [follow]
 * @property {string | null} [tracks]
 * @property {[top: number, left: number]} [tracks_offset]
 * @property {Record<string, Position>} [point_at]
 * @property {number} [point_frame]
 * @property {Position[]} [search_zone]
 * @property {Record<string, Box>} [regions]
 */
/** @typedef {{timezone?: string, utc_clock?: boolean}} Clock */
/**
 * @typedef {object} OfferedFile
 * @property {string} id
 * @property {string} name
 * @property {boolean} isStored
 * @property {number} seconds Of a stored file.
 * @property {string | null} failure Why an earlier run set it aside.
 * @property {boolean} wasLeftOut
 */
/**
 * @typedef {object} Survey
 * @property {string[]} places
 * @property {OfferedFile[]} files
 * @property {Kind | null} kind What the footage was taken for earlier.
 * @property {Subjects & Clock} usual How most files were read, or what the settings file says.
 * @property {Record<string, string>} trackFormats The name of one track file, for each format that is there.
 * @property {{lacksModel: boolean, corrected: number, undescribed: number}} unfinished
 */
/**
 * @typedef {object} Chosen
 * @property {Kind | null} kind
 * @property {Subjects} general
 * @property {boolean} again
 * @property {boolean} retry
 * @property {Clock} clock
 * @property {Record<string, Subjects>} files
 * @property {Record<string, boolean>} leftOut
 * @property {string | null} run The run that was started with these choices.
 */

const STORAGE_NAME = "setup";
/** @type {Subjects} */
const NO_SUBJECTS = { follow: null, tracks: null, point_at: {}, search_zone: [], regions: {} };

export const browserTimeZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * Forget the choices if this run has read the files by them.
 * @param {string} run
 */
export function forgetChoicesOf(run) {
  /** @type {Partial<Chosen>} */
  const kept = readLocal(STORAGE_NAME, {});
  if (kept.run === run) removeLocal(STORAGE_NAME);
}

/**
 * Return what is left of some choices where positions come from track files.
 * @param {Subjects} subjects
 * @returns {Subjects}
 */
function partAboutTracks({ tracks, tracks_offset }) {
  return { tracks, tracks_offset };
}

export class Draft {
  /** @type {(() => void)[]} */
  listeners = [];

  /** @param {Survey} survey */
  constructor(survey) {
    this.survey = survey;
    /** @type {Chosen} */
    const untouched = {
      kind: null,
      general: {},
      again: false,
      retry: false,
      clock: {},
      files: {},
      leftOut: {},
      run: null,
    };
    this.chosen = readLocal(STORAGE_NAME, untouched);
  }

  get kind() {
    return this.chosen.kind ?? this.survey.kind;
  }

  /**
   * What holds for a new file.
   * @returns {Subjects & Clock}
   */
  get general() {
    const { general, clock } = this.choices();
    return { ...this.survey.usual, ...general, ...clock };
  }

  /** @param {Partial<Chosen>} changes */
  update(changes) {
    this.chosen = { ...this.chosen, run: null, ...changes };
    writeLocal(STORAGE_NAME, this.chosen);
    for (const listener of this.listeners) listener();
  }

  /** @param {string} run */
  markStarted(run) {
    writeLocal(STORAGE_NAME, { ...this.chosen, run });
  }

  /** @param {Kind} kind */
  chooseKind(kind) {
    const { general, clock } = this.chosen;
    const { usual, files } = this.survey;
    const lacksNumber = !(general.follow || general.tracks || usual.follow || usual.tracks);
    const lacksZone = !("timezone" in clock || usual.timezone || files.some((file) => file.isStored));
    this.update({
      kind,
      general: kind === "animals" && lacksNumber ? { ...general, follow: 1 } : general,
      clock: kind === "camera" && lacksZone ? { timezone: browserTimeZone } : clock,
    });
  }

  /**
   * Return the choices with a change to one file, and perhaps to all that are not stored yet.
   * @param {OfferedFile} file
   * @param {Subjects} change
   * @param {boolean} isForAll
   * @returns {Pick<Chosen, "general" | "files">}
   */
  withChange(file, change, isForAll) {
    const { general, files } = this.chosen;
    const own = { ...files[file.id], ...change };
    if (!isForAll) return { general, files: { ...files, [file.id]: own } };
    const others = Object.entries(own).filter(([name]) => file.isStored || !(name in change));
    return { general: { ...general, ...change }, files: { ...files, [file.id]: Object.fromEntries(others) } };
  }

  /** @param {OfferedFile} file */
  leavesOut(file) {
    return this.chosen.leftOut[file.id] ?? file.wasLeftOut;
  }

  /**
   * Return what the server is told. What was chosen for another kind of footage is kept, and not sent.
   * @param {Partial<Chosen>} changes Changes to try out.
   */
  choices(changes = {}) {
    const { general, again, retry, clock, files, leftOut } = { ...this.chosen, ...changes };
    const isAnimals = this.kind === "animals";
    const withoutAnimals = this.survey.kind === "animals" ? NO_SUBJECTS : {};
    const fitting = general.tracks ? partAboutTracks : (/** @type {Subjects} */ subjects) => subjects;
    const ownChoices = Object.entries(files).map(([id, own]) => [id, fitting(own)]);
    return {
      general: isAnimals ? fitting(general) : withoutAnimals,
      again,
      retry,
      clock: this.kind === "camera" ? clock : {},
      files: isAnimals ? Object.fromEntries(ownChoices) : {},
      left_out: leftOut,
    };
  }

  /**
   * Return a text that changes whenever a file's preview may.
   * @param {OfferedFile} file
   */
  stampOf(file) {
    const { general, again, files } = this.choices();
    return JSON.stringify([file.id, general, again, files[file.id]]);
  }
}
