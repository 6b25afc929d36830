import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Command, type Option } from 'commander';
import { expect, it } from 'vitest';
import { addCommands } from '../../cli/usage/program.js';
import { REASON_GROUPS, REASONS, type Reason } from '../../shared/reasons/catalogue.js';

const MARK = '<!-- The rest is generated: npx vitest run test/docs -u -->\n';
const read = (path: string) => readFileSync(path, 'utf8');
const filesIn = (folder: string, ending: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));

function expectGenerated(page: string, lines: string[]) {
  return expect(`${read(page).split(MARK)[0]}${MARK}${lines.join('\n')}\n`).toMatchFileSnapshot(`../../${page}`);
}

it('the catalogue has every reason code', async () => {
  const row = ([code, { meaning, remedy = '' }]: [string, Reason]) => `| \`${code}\` | ${meaning} | ${remedy} |`;
  const sections = Object.entries(REASON_GROUPS).flatMap(([title, reasons]) => [
    '',
    `## ${title}`,
    '',
    '| Code | Meaning | Fix |',
    '|---|---|---|',
    ...Object.entries(reasons).map(row),
  ]);
  await expectGenerated('docs/reasons.md', sections);
});

it('every reason code is one that the product gives', () => {
  const source = ['cli', 'shared']
    .flatMap((folder) => filesIn(folder, '.ts'))
    .filter((path) => !path.endsWith('catalogue.ts'))
    .map(read)
    .join();
  expect(Object.keys(REASONS).filter((code) => !source.includes(`'${code}'`))).toEqual([]);
});

it('the command reference has every command and option', async () => {
  const program = addCommands(new Command('presurge'));
  const isCommon = ({ long }: Option) => ['--output', '--stack', '--cluster', '--region'].includes(long ?? '');
  const table = (options: readonly Option[]) =>
    options.length === 0
      ? []
      : [
          '',
          '| Option | Meaning |',
          '|---|---|',
          ...options.map(({ flags, description }) => `| \`${flags}\` | ${description} |`),
        ];
  const section = (command: Command) => {
    const operands = command.usage().replace('[options]', '').trim();
    const takesStack = command.options.some(({ long }) => long === '--stack');
    const summary = `${command.description()}.${takesStack ? ' Takes `--stack`, `--cluster` and `--region`.' : ''}`;
    return [
      '',
      `## \`${[command.name(), operands].join(' ').trim()}\``,
      '',
      summary,
      ...table(command.options.filter((each) => !isCommon(each))),
    ];
  };
  const common = [...program.options, ...program.commands[0].options.filter(isCommon)];
  await expectGenerated('docs/commands.md', [
    '',
    '## Common options',
    ...table(common),
    ...program.commands.flatMap(section),
  ]);
});

it('every link between pages leads somewhere', () => {
  const pages = ['README.md', 'CONTRIBUTING.md', ...filesIn('docs', '.md')];
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const anchors = () =>
        [...read(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
          title
            .toLowerCase()
            .replace(/[^\w -]/g, '')
            .replaceAll(' ', '-'),
        );
      return existsSync(target) && (!anchor || anchors().includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
