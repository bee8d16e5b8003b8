/** @type {View} */
export const setupView = { title: "Set up", needs: "nothing", panels: [], show: async () => {} };
