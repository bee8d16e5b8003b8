// What the views need of labelling. Its parts are in the folder `labels`.

export { importLabels } from "./labels/importing.js";
export {
  labelChip,
  labelColour,
  labelsRevision,
  listedLabels,
  listLoaded,
  presentName,
} from "./labels/list.js";
export { handleLabelKeys, labelRanges, labelShown, setLabelHint } from "./labels/marking.js";
export { showPalette } from "./labels/panel.js";
