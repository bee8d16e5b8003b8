// Blocks of cells as spreadsheets put them on the clipboard: tabs between cells, and quotes round some cells.

const CELL = /(?:"((?:[^"]|"")*)"|([^\t\r\n]*))(\t|\r\n|\n|\r|$)/gy;

/**
 * @param {string} text
 * @returns {string[][]}
 */
export function parseBlock(text) {
  /** @type {string[][]} */
  const rows = [[]];
  for (const [, quoted, plain, separator] of text.replace(/(\r\n|\n|\r)$/, "").matchAll(CELL)) {
    const cell = plain ?? quoted.replaceAll('""', '"');
    rows[rows.length - 1].push(cell.replace(/\s+/g, " ").trim());
    if (!separator) break;
    if (separator !== "\t") rows.push([]);
  }
  return rows;
}

/** @param {string[][]} rows */
export function blockText(rows) {
  /** @param {string} cell */
  const quote = (cell) => (/^"|[\t\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return rows.map((cells) => cells.map(quote).join("\t")).join("\n");
}
