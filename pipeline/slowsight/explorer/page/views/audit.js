/** @type {View} */
export const auditView = { title: "Audit", needs: "clips", panels: [], show: async () => {} };
