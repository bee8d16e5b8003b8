/** @type {View} */
export const tracksView = { title: "Check tracks", needs: "tracks", panels: [], show: async () => {} };
