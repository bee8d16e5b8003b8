/** @type {View} */
export const metadataView = { title: "Metadata", needs: "clips", panels: [], show: async () => {} };
