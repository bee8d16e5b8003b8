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
}

interface Overview {
  id: string;
  name: string;
  hasModel: boolean;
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
  blob: Blob;
}

/** A row of any table of bouts. Each question adds columns of its own. */
interface Bout {
  clip: string;
  start: number;
  end: number;
  start_frame: number;
  stop_frame: number;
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

interface View {
  title: string;
  /** What the store must have before the view can be shown. */
  needs: "nothing" | "clips" | "tracks" | "model";
  /** The panels that stand beside the view. */
  panels: ("clips" | "labels")[];
  show: ShowView;
  /** Takes a file that was dropped on this view, and returns whether it had a use for it. */
  takeFile?: (file: File) => boolean;
}

/** Returns one of the style sheet's colours, in a form that a canvas accepts. */
type Theme = (name: "text" | "muted" | "line" | "accent" | "sunken") => string;
