/** @type {View} */
export const measuresView = { title: "Measures", needs: "tracks", panels: [], show: async () => {} };
