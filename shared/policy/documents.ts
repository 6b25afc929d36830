/** Reads YAML or JSON within limits, keeping every scalar as text: the label value 1.10 is not the number 1.1. */
import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Pair,
  Parser,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { InputError, messageOf } from '../contract/errors.js';
import { quote } from '../objects/quote.js';

export const MAX_BYTES = 256 * 1024;
const MAX_DEPTH = 20;
/** Keys and values, with aliases expanded. */
const MAX_VALUES = 20_000;
const MAX_PROBLEMS_SHOWN = 100;

export interface Problem {
  line: number;
  message: string;
}

export function invalidPolicy(problems: Problem[]): InputError {
  const lines = problems.toSorted((a, b) => a.line - b.line).map(({ line, message }) => `line ${line}: ${message}`);
  const hidden = lines.splice(MAX_PROBLEMS_SHOWN).length;
  if (hidden > 0) lines.push(`and ${hidden} more`);
  return new InputError(`The policy is not valid:\n  ${lines.join('\n  ')}`);
}

/** Undoes what editors and pasting add, keeping the lines. A lone CR would let a first comment hide the whole file. */
function asYaml(text: string): string {
  return text
    .replace(/^\uFEFF/, '')
    .replace(/\r\n?/g, '\n')
    .replaceAll('\u00A0', ' ')
    .replace(/^([ \t]*)\/\//gm, '$1#');
}

export class Documents {
  /** Without the empty ones. */
  readonly all: Document.Parsed[];
  readonly duplicateKeys: Problem[] = [];
  private readonly lines = new LineCounter();
  private readonly anchorSizes = new Map<string, number>();
  private readonly pairsOf = new Map<YAMLMap, Map<string, Pair>>();
  private values = 0;

  /** `linesBefore` is how far down its file the text starts. */
  constructor(
    text: string,
    private readonly linesBefore = 0,
  ) {
    if (text.length > MAX_BYTES || new TextEncoder().encode(text).length > MAX_BYTES) {
      throw new InputError(`The policy is larger than ${MAX_BYTES / 1024} KiB: check that it is the right file.`);
    }
    if (text.includes('\0')) throw invalidPolicy([{ line: 1, message: 'This is not UTF-8 text: save it as UTF-8.' }]);
    // The library's own check for duplicate keys is quadratic.
    const composer = new Composer({
      schema: 'failsafe',
      customTags: ['null'],
      merge: true,
      uniqueKeys: false,
      logLevel: 'error',
    });
    const documents = [...composer.compose(this.tokens(asYaml(text)), true)];
    // Syntax errors after the first are mostly its echoes, and any stray text also looks like a long key.
    const rank = ({ pos, code }: YAMLError): number => 2 * pos[0] + Number(code === 'MULTILINE_IMPLICIT_KEY');
    const [error] = documents.flatMap(({ errors }) => errors).sort((a, b) => rank(a) - rank(b));
    if (error) throw invalidPolicy([{ line: this.lineAt(error.pos[0]), message: `${error.message}.` }]);
    this.all = documents.filter(({ contents }) => contents && !(isScalar(contents) && contents.value === null));
    for (const { contents } of this.all) {
      this.anchorSizes.clear();
      this.inspect(contents);
    }
  }

  dataOf(document: Document.Parsed): unknown {
    try {
      return document.toJS({ maxAliasCount: -1 });
    } catch (error) {
      throw this.refusal(document.contents, `${messageOf(error)}.`);
    }
  }

  lineOf(node: unknown): number {
    return this.lineAt(isNode(node) ? (node.range?.[0] ?? 0) : 0);
  }

  /** The line of the last key or item on the path that the document has. */
  lineOfPath(document: Document.Parsed, path: PropertyKey[]): number {
    let node: unknown = document.contents;
    let found = node;
    for (const step of path) {
      const pair = isMap(node) ? this.pairsOf.get(node)?.get(String(step)) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      found = pair?.key ?? node ?? found;
    }
    return this.lineOf(found);
  }

  refusal(node: unknown, message: string): InputError {
    return invalidPolicy([{ line: this.lineOf(node), message }]);
  }

  private lineAt(offset: number): number {
    return this.lines.linePos(offset).line + this.linesBefore;
  }

  /** Depth is checked here because the later stages recurse. */
  private *tokens(text: string): Generator<CST.Token> {
    const parser = new Parser(this.lines.addNewLine);
    this.lines.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (parser.stack.filter((token) => 'items' in token).length > MAX_DEPTH) {
        const message = `Nesting goes deeper than ${MAX_DEPTH} levels: check the brackets and the indentation.`;
        throw invalidPolicy([{ line: this.lineAt(parser.offset), message }]);
      }
    }
    yield* parser.end();
  }

  private inspect(node: unknown): void {
    if (!isNode(node)) return;
    const before = this.values;
    if (node.anchor) this.anchorSizes.delete(node.anchor);
    const size = isAlias(node) ? this.anchorSizes.get(node.source) : 1;
    if (size === undefined) {
      throw this.refusal(node, 'This alias has no finished anchor above it. Quote text that starts with "*".');
    }
    this.values += size;
    if (this.values > MAX_VALUES) {
      throw this.refusal(node, `There are over ${MAX_VALUES} keys and values, with aliases expanded: use fewer.`);
    }
    if (isSeq(node)) for (const item of node.items) this.inspect(item);
    if (isMap(node)) this.inspectPairs(node);
    if (node.anchor) this.anchorSizes.set(node.anchor, this.values - before);
  }

  private inspectPairs(map: YAMLMap): void {
    const pairs = new Map<string, Pair>();
    this.pairsOf.set(map, pairs);
    for (const pair of map.items) {
      if (!isScalar(pair.key)) throw this.refusal(pair.key, 'A key must be plain text. Is a {{ template }} left in?');
      const name = pair.key.source ?? '';
      // zod skips this key without a word.
      if (name === '__proto__') throw this.refusal(pair.key, 'Unknown key "__proto__": remove it.');
      const first = pairs.get(name);
      if (first) {
        const message = `${quote(name)} is already set on line ${this.lineOf(first.key)}: keep one of them.`;
        this.duplicateKeys.push({ line: this.lineOf(pair.key), message });
      }
      pairs.set(name, pair);
      this.inspect(pair.key);
      this.inspect(pair.value);
    }
  }
}
