// The shapes that the server and the page's modules share. Only the type checker reads this file.

interface Clip {
  id: string;
  name: string;
  version: string;
  frames: number;
  seconds: number;
  /** Frames a second, or 0 if the clip has no times. */
  rate: number;
  damaged: boolean;
  /** Whether the clip follows a subject. */
  hasTrack: boolean;
  camera: string;
  /** When the clip began, in ISO 8601, as the camera's own clock read. It has an offset if the time zone is known. */
  started: string | null;
}

interface Overview {
  id: string;
  name: string;
  /** Changes whenever anything else in the overview does. */
  revision: string;
  /** Changes with the zones, the metadata and the corrections. */
  edits: string;
  /** Whether anything has been stored yet. */
  exists: boolean;
  isReadOnly: boolean;
  hasModel: boolean;
  /** The names of the encoders, and of those among them that can search in words. */
  encoders: string[];
  wordEncoders: string[];
  removesBackgrounds: boolean;
  classifiers: string[];
  /** The frames a second at which a clip without times is played. */
  assumedRate: number;
  notes: string[];
  clips: Clip[];
}

interface Details {
  /** Some of the clip's frames, and their times. */
  frames: number[];
  times: number[];
  size: [height: number, width: number];
  pixelAspect: number;
  /** Whether all frames last alike, so that a number of frames gives a time. */
  isSteady: boolean;
  regions: { clip: string; name: string; box: [top: number, left: number, height: number, width: number] }[];
  subjects: { clip: string; name: string }[];
  missing: Span[];
  /** The id of the clip that follows with no gap, if there is one. */
  next: string | null;
  zones: { name: string; shape: string; points: [x: number, y: number][] }[];
}

/** A half-open range of frames. */
type Span = [start: number, stop: number];
/** A half-open range of frames with a value, such as a label or a state. */
type Band = [start: number, stop: number, value: string | number];
/** Which picture to show: the whole source, the source cropped to a region or subject, or the stored frame. */
type Part = "whole" | "own" | "stored";
type Params = Record<string, string | number | boolean | null | undefined>;

interface Picture {
  frame: number;
  time: number;
  /** Each subject's x, y, length and heading. */
  poses: (number | null)[][];
  /** Why this is a stored frame, if its source was asked for. */
  note: string;
  /** The date and time by the camera's clock, such as "2026-03-01 23:59:12", or "" if that is not known. */
  clock: string;
  blob: Blob;
}

/** A row of any table of bouts. Each question adds columns of its own. */
interface Bout {
  clip: string;
  start: number;
  end: number;
  start_frame: number;
  stop_frame: number;
  /** The row's number in its answer. */
  row?: number;
  frame?: number;
  label?: string;
  confidence?: number | null;
  similarity?: number;
  score?: number;
  rarity?: number;
  event?: number;
  query_start?: number;
  speed?: number;
  mirrored?: boolean;
}

/** The clips that a question is about, or null for all, and the filter that listed them. */
interface Scope {
  clips: string[] | null;
  filter: string;
}

/** What is known of an answer besides its rows. */
interface Answer<Details = unknown> {
  id: string;
  kind: string;
  /** What the question was asked with. */
  options: Record<string, string | number | boolean | null>;
  filter: string;
  /** The clips that the answer holds for, or null if it holds for all. */
  examined: string[] | null;
  /** The number of clips that were examined, and have been removed or read again since. */
  outdated: number;
  rows: number;
  details: Details;
}

/** The part of an answer that a view shows. Every count, export and key goes by it. */
interface Shown {
  answer: string;
  clips: string[] | null;
  /** The values that some columns must have. */
  where: Record<string, (string | number | null)[]>;
  /** The numbers of the ticked rows, if only those are meant. */
  rows?: number[];
}

interface Job {
  id: string;
  kind: string;
  title: string;
  outcome: "running" | "done" | "failed" | "cancelled";
  warnings: string[];
  step?: string;
  done?: number;
  total?: number | null;
  error?: string;
  result?: unknown;
}

/** Fills the main part of the page. The signal is aborted when the user leaves the view. */
type ShowView = (main: HTMLElement, params: URLSearchParams, signal: AbortSignal) => Promise<void>;

type Panel = "clips" | "labels";

interface View {
  title: string;
  /** What the store must have before the view can be shown. */
  needs: "nothing" | "clips" | "tracks" | "model";
  /** The panels that stand beside the view. */
  panels: Panel[];
  /** Whether a clip that is chosen in the list opens in this view, as its parameter `clip`. If not, it is watched. */
  opensClips?: boolean;
  show: ShowView;
  /** Takes a file that was dropped on this view, and returns whether it had a use for it. */
  takeFile?: (file: File) => boolean;
}

/** Returns one of the style sheet's colours, in a form that a canvas accepts. */
type Theme = (name: "text" | "muted" | "line" | "accent" | "sunken") => string;
