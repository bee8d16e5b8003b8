/** @type {View} */
export const zonesView = { title: "Zones", needs: "clips", panels: [], show: async () => {} };
