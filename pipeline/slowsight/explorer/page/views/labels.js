/** @type {View} */
export const labelsView = { title: "Labels", needs: "clips", panels: [], show: async () => {} };
