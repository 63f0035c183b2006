/** Plain values in Avro's binary encoding: one datum, with no header. */

import { DAY, dayIn, momentText, timeText } from "./dates.js";
import { RecordError, below } from "./errors.js";
import type { Plain, Shape } from "./shapes.js";
import { decode, encode } from "./utf8.js";

const MOST_EMPTY_ITEMS = 65_536;

export function writeAvro(shape: Shape, record: Plain): Uint8Array {
  const out: number[] = [];

  function number(value: bigint | number): void {
    let rest = (BigInt(value) << 1n) ^ (BigInt(value) >> 63n);
    for (; rest > 127n; rest >>= 7n) out.push(Number(rest & 127n) | 128);
    out.push(Number(rest));
  }

  function object(plain: Plain, cls: string, path: string): void {
    for (const { name, type, lower } of shape.classes.get(cls)!) {
      const given = plain.get(name);
      const at = below(path, name);
      if (Array.isArray(given)) {
        if (given.length) number(given.length);
        given.forEach((each, index) => value(each, type, false, `${at}[${index}]`));
        number(0);
      } else if (given !== null) value(given, type, lower === 0, at);
      else if (lower === 0) number(0);
      else throw new RecordError("a value is required", at);
    }
  }

  function value(given: any, type: string, isOptional: boolean, path: string): unknown {
    const variants = shape.variants.get(type);
    if (variants || isOptional) number((variants?.indexOf(given.get("$type")) ?? 0) + Number(isOptional));
    if (given instanceof Map) return object(given, given.get("$type") ?? type, path);
    switch (type) {
      case "string": {
        const bytes = encode(given);
        number(bytes.length);
        return bytes.forEach((each) => out.push(each));
      }
      case "double": {
        const view = new DataView(new ArrayBuffer(8));
        view.setFloat64(0, given, true);
        return out.push(...new Uint8Array(view.buffer));
      }
      case "integer":
        return number(given);
      case "boolean":
        return out.push(Number(given));
      case "date":
        return number(dayIn(given)! / DAY);
      case "dateTime":
        return number(dayIn(given.slice(0, -1))!);
      case "time":
        return number(dayIn(`1970-01-01T${given}`)!);
      default:
        return number(shape.enumerations.get(type)!.indexOf(given));
    }
  }

  object(record, shape.root, "");
  return Uint8Array.from(out);
}

function damaged(): never {
  throw new RecordError("this is not Avro of the expected schema");
}

class Input {
  readonly data: Uint8Array;
  at = 0;

  constructor(data: Uint8Array) {
    this.data = data;
  }

  bytes(size: number): Uint8Array {
    if (size < 0 || this.at + size > this.data.length) damaged();
    return this.data.subarray(this.at, (this.at += size));
  }

  byte(): number {
    return this.data[this.at++] ?? damaged();
  }

  view(size: number): DataView {
    return new DataView(Uint8Array.from(this.bytes(size)).buffer);
  }

  long(): bigint {
    for (let number = 0n, shift = 0n; ; shift += 7n) {
      const next = this.byte();
      if (shift === 63n && next > 1) damaged();
      number |= BigInt(next & 127) << shift;
      if (next < 128) return (number >> 1n) ^ -(number & 1n);
    }
  }

  index(): number {
    return Number(this.long());
  }

  string(): string {
    return decode(this.bytes(this.index())) ?? damaged();
  }
}

type Read = (input: Input) => unknown;

const instant = (microseconds: bigint) => `${momentText(microseconds) ?? damaged()}Z`;
const time = (microseconds: bigint) => (microseconds >= 0n && microseconds < DAY ? timeText(microseconds) : damaged());
const PRIMITIVES: [string, Read][] = [
  ["null", () => null],
  ["boolean", (input) => [false, true][input.byte()] ?? damaged()],
  ["int", (input) => input.long()],
  ["long", (input) => input.long()],
  ["float", (input) => input.view(4).getFloat32(0, true)],
  ["double", (input) => input.view(8).getFloat64(0, true)],
  ["bytes", (input) => [input.bytes(input.index())]],
  ["string", (input) => input.string()],
];
const LOGICAL = new Map<string, Read>([
  ["int date", (input) => instant(input.long() * DAY).slice(0, 10)],
  ["long timestamp-micros", (input) => instant(input.long())],
  ["long timestamp-millis", (input) => instant(input.long() * 1000n)],
  ["long time-micros", (input) => time(input.long())],
  ["int time-millis", (input) => time(input.long() * 1000n)],
]);

function blocks(item: Read): Read {
  return (input) => {
    const found: unknown[] = [];
    for (let count = input.index(); count !== 0; count = input.index()) {
      if (found.length + Math.abs(count) > input.data.length + MOST_EMPTY_ITEMS) damaged();
      if (count < 0) input.long(); // the size of the block
      for (let left = Math.abs(count); left > 0; left--) found.push(item(input));
    }
    return found;
  };
}

function reader(schema: any, named: Map<string, Read>): Read {
  const bare = (name: string) => name.slice(name.lastIndexOf(".") + 1);
  const define = (read: Read) => (named.set(bare(schema.name), read), read);
  if (typeof schema === "string") return named.get(bare(schema)) ?? damaged();
  if (Array.isArray(schema)) {
    const branches = schema.map((each) => reader(each, named));
    return (input) => (branches[input.index()] ?? damaged())(input);
  }
  switch (schema.type) {
    case "record": {
      const fields: [string, Read][] = [["$type", () => schema.sourceName ?? bare(schema.name)]];
      const read = define((input) => new Map(fields.map(([name, field]) => [name, field(input)])));
      for (const each of schema.fields) fields.push([each.sourceName ?? each.name, reader(each.type, named)]);
      return read;
    }
    case "enum":
      return define((input) => (schema.sourceSymbols ?? schema.symbols)[input.index()] ?? damaged());
    case "fixed":
      return define((input) => [input.bytes(schema.size)]);
    case "array":
      return blocks(reader(schema.items, named));
    case "map": {
      const entry = reader(schema.values, named);
      return blocks((input) => [input.string(), entry(input)]);
    }
    default:
      return LOGICAL.get(`${schema.type} ${schema.logicalType}`) ?? reader(schema.type, named);
  }
}

const readers = new Map<string, Read>();

/** What was written with this schema, which need not be ours. */
export function readAvro(data: Uint8Array, schema: string): unknown {
  try {
    if (!readers.has(schema)) readers.set(schema, reader(JSON.parse(schema), new Map(PRIMITIVES)));
  } catch {
    throw new RecordError("the writer's schema is no Avro schema");
  }
  const input = new Input(data);
  const value = readers.get(schema)!(input);
  return input.at === data.length ? value : damaged();
}
