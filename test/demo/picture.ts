/** Coloured terminal output as an SVG. */
import { stripVTControlCharacters } from 'node:util';

const CELL = { width: 7.8, height: 18 };
const PADDING = 20;
const TITLE_BAR = 30;
const FONTS = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace";
/** By the terminal's code. Any other code ends a style, and the demo never nests them. */
const STYLES: Record<string, string> = {
  1: ' fill="#ffffff" font-weight="bold"',
  2: ' fill="#8b949e"',
  31: ' fill="#ff7b72"',
  32: ' fill="#56d364"',
  33: ' fill="#e3b341"',
  36: ' fill="#79c0ff"',
};

export function pictureOf(lines: string[], title: string): string {
  const columns = Math.max(...lines.map((line) => stripVTControlCharacters(line).length));
  const width = Math.ceil(columns * CELL.width + 2 * PADDING);
  const height = TITLE_BAR + lines.length * CELL.height + 2 * PADDING;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>${escaped(title)}</title>`,
    `<rect width="${width}" height="${height}" rx="8" fill="#0d1117"/>`,
    ...['#ff5f56', '#ffbd2e', '#27c93f'].map(
      (fill, at) => `<circle cx="${26 + 20 * at}" cy="22" r="6" fill="${fill}"/>`,
    ),
    `<g font-family="${FONTS}" font-size="13" fill="#c9d1d9">`,
    ...lines.flatMap((line, row) => textsOf(line, TITLE_BAR + PADDING + (row + 0.7) * CELL.height)),
    '</g>',
    '</svg>',
    '',
  ].join('\n');
}

/** Each phrase is placed at its own column, so that tables line up in any monospaced font. */
function textsOf(line: string, y: number): string[] {
  let column = 0;
  return `0m${line}`.split('\u001b[').flatMap((piece) => {
    const [, code = '', text = ''] = /^(\d+)m(.*)$/.exec(piece) ?? [];
    const start = column;
    column += text.length;
    return [...text.matchAll(/\S+( \S+)*/g)].map(({ 0: phrase, index }) => {
      const x = PADDING + (start + index) * CELL.width;
      return `<text x="${x.toFixed(1)}" y="${y.toFixed(1)}"${STYLES[code] ?? ''}>${escaped(phrase)}</text>`;
    });
  });
}

function escaped(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
