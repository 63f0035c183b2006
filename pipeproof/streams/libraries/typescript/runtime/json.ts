/** Plain values as JSON. JavaScript's own would round an integer of more than 53 bits. */

import { RecordError } from "./errors.js";
import { decode } from "./utf8.js";

const WORD = /true|false|null|-?(?:0|[1-9][0-9]{0,4299})((?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)/y;

/** A double that is no number is the text `NaN`, `Infinity` or `-Infinity`. */
export function writeJson(value: unknown): string {
  if (value instanceof Map) {
    return `{${Array.from(value, ([name, each]) => `${JSON.stringify(name)}:${writeJson(each)}`).join(",")}}`;
  }
  if (Array.isArray(value)) return `[${value.map(writeJson).join(",")}]`;
  if (typeof value !== "number") return typeof value === "bigint" ? String(value) : JSON.stringify(value);
  if (!Number.isFinite(value)) return `"${value}"`;
  return Object.is(value, -0) ? "-0.0" : String(value).replace(/^-?[0-9]+$/, "$&.0");
}

export function readJson(data: string | Uint8Array): unknown {
  const text = typeof data === "string" ? data : decode(data);
  if (text === null) throw new RecordError("this is not UTF-8");
  return new Reader(text).whole();
}

class Reader {
  private readonly text: string;
  private at: number;

  constructor(text: string) {
    this.text = text;
    this.at = text.startsWith("\ufeff") ? 1 : 0;
  }

  whole(): unknown {
    const value = this.value();
    return this.takes(undefined) ? value : this.fail();
  }

  private value(): unknown {
    if (this.takes('"')) return this.string();
    if (this.takes("[")) return this.sequence("]", () => this.value());
    if (this.takes("{")) return new Map(this.sequence("}", () => this.entry()));
    WORD.lastIndex = this.at;
    const [word, fraction] = WORD.exec(this.text) ?? this.fail();
    this.at += word.length;
    return fraction === "" ? BigInt(word) : JSON.parse(word);
  }

  private entry(): [string, unknown] {
    const name = this.takes('"') ? this.string() : this.fail();
    return this.takes(":") ? [name, this.value()] : this.fail();
  }

  private sequence<T>(end: string, item: () => T): T[] {
    const items: T[] = [];
    if (this.takes(end)) return items;
    do items.push(item());
    while (this.takes(","));
    return this.takes(end) ? items : this.fail();
  }

  private string(): string {
    const start = this.at - 1;
    while (this.at < this.text.length && this.text[this.at] !== '"') this.at += this.text[this.at] === "\\" ? 2 : 1;
    try {
      return JSON.parse(this.text.slice(start, ++this.at));
    } catch {
      return this.fail();
    }
  }

  /** Undefined stands for the end of the text. */
  private takes(mark: string | undefined): boolean {
    while (this.at < this.text.length && " \t\r\n".includes(this.text.charAt(this.at))) this.at++;
    const isNext = this.text[this.at] === mark;
    if (isNext) this.at++;
    return isNext;
  }

  private fail(): never {
    throw new RecordError(`this is not JSON, from character ${this.at + 1}`);
  }
}
