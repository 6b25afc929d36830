import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { renderPage } from '../../cli/views/report/page.js';
import { reportOf } from '../../shared/reports/report.js';
import type { Workflow } from '../../shared/workflows/record.js';
import { at, fallen, hostile, move, workflow } from './builders.js';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));
const MISSING = 'Chromium is not on PATH. Install it, for example with `apt-get install chromium`.';
const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

let browser: Browser | undefined;
let folder: string;

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), 'presurge-page-'));
  if (executablePath) browser = await chromium.launch({ executablePath, args: [...QUIET, '--disable-sync'] });
  else if (process.env.CI === 'true') throw new Error(MISSING);
  else process.stderr.write(`Skipping the browser tests: ${MISSING}\n`);
});
beforeEach(({ skip }) => skip(!browser, MISSING));
afterEach(() => Promise.all(browser?.contexts().map((context) => context.close()) ?? []));
afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

async function open(record: Workflow, options = {}, edit = (source: string) => source) {
  const path = join(folder, 'report.html');
  writeFileSync(path, edit(renderPage(reportOf(record), at(20))));
  const page = await (browser as Browser).newPage(options);
  page.setDefaultTimeout(0);
  const [requests, complaints]: [string[], string[]] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('console', (message) => complaints.push(message.text()));
  await page.goto(pathToFileURL(path).href);
  return { page, requests, complaints };
}

describe('the page', () => {
  it('draws pods, counts and gaps in their places, with no script and no request', async () => {
    const record = workflow([move('web')], { unobserved: [[at(2), at(4)]] });
    const { page, requests, complaints } = await open(record, { javaScriptEnabled: false });
    const plot = (await page.locator('.plot').boundingBox()) as any;
    const secondsOf = async (selector: string) => {
      const { x, width } = (await page.locator(selector).last().boundingBox()) as any;
      return [x, x + width].map((edge) => Math.round((((edge - plot.x) / plot.width - 0.025) / 0.95) * 10));
    };
    expect(await secondsOf('.plot .gap')).toEqual([2, 4]);
    expect(await secondsOf('.lane .old')).toEqual([4, 6]);
    expect(await secondsOf('.lane .new')).toEqual([5, 10]);
    expect(await page.locator('.workload summary').innerText()).toMatch(/unverified[\s\S]*1\/1[\s\S]*3\.0\s+2s/);
    expect([requests.length, complaints]).toEqual([1, []]);
  });

  it.for([
    ['light', 'rgb(255, 255, 255)'],
    ['dark', 'rgb(18, 21, 26)'],
  ])('has a %s theme, with gaps hatched', async ([colorScheme, background]) => {
    const { page } = await open(workflow([move('web')], { unobserved: [[at(2), at(4)]] }), { colorScheme });
    expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe(background);
    expect(await page.evaluate('getComputedStyle(document.querySelector(".gap")).fill')).toContain('#hatch');
  });

  it('folds 250 workloads under the worst, and fits wide and narrow windows', async () => {
    const moves = Array.from({ length: 249 }, (_, index) => move(`checkout-payment-gateway-reconciliation-${index}`));
    const { page } = await open(workflow([...moves, fallen('zebra')]));
    expect(await page.locator('.workload').count()).toBe(250);
    expect(await page.locator('.workload').first().innerText()).toMatch(/zebra[\s\S]*Still below its count/);
    const last = page.locator('.workload').last();
    expect(await last.locator('.plot').isVisible()).toBe(false);
    await last.locator('summary').click();
    expect(await last.locator('.plot').isVisible()).toBe(true);
    for (const width of [1280, 400]) {
      await page.setViewportSize({ width, height: 800 });
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(width);
    }
  });

  it('shows hostile names and messages as text', async () => {
    const { page, requests, complaints } = await open(hostile());
    const shown = '</title></style></svg><img src=x onerror=alert(1)>"\'&amp;';
    for (const selector of ['title', 'h1', '.name', '.pod', '.body .soft', '.history'])
      expect(await page.locator(selector).first().textContent()).toContain(shown);
    expect(await page.locator('.pod').first().getAttribute('title')).toContain(shown);
    expect(await page.locator('img, script, [onerror]').count()).toBe(0);
    expect([requests.length, complaints]).toEqual([1, []]);
  });

  it('would refuse a script even if one got in', async () => {
    const smuggle = (source: string) => source.replace('<main>', '<main><script>document.title = "ran"</script>');
    const { page, complaints } = await open(workflow([move('web')]), {}, smuggle);
    expect(await page.title()).toContain('availability report');
    expect(complaints.join()).toContain('Content Security Policy');
  });
});
