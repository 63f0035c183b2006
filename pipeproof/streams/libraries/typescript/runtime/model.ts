import { readAvro, writeAvro } from "./avro.js";
import { RecordError, type Violation, below } from "./errors.js";
import { readJson, writeJson } from "./json.js";
import { distinct, ofOne } from "./lists.js";
import { Node, TooLarge } from "./logic.js";
import { type Attribute, type Plain, type Shape, readShape } from "./shapes.js";
import { plainValue } from "./values.js";

export interface Rule {
  id: string;
  message: string;
  body: (self: Node) => unknown;
}

/** What the generated classes inherit. */
export abstract class DimRecord {
  protected abstract get $model(): Model;
  /** The class, as the model names it. */
  abstract get $type(): string;

  /** The rules that this object and those in it break. A value of a wrong type is a RecordError. */
  validate(): Violation[] {
    return this.$model.violations(this.$model.plain(this, this.$type), this.$type);
  }

  toJson(): string {
    return withinDepth(() => writeJson(this.$model.plain(this, this.$type)));
  }
}

function withinDepth<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof RangeError ? new RecordError("this is nested too deeply, or holds itself") : error;
  }
}

function listed(value: unknown, attribute: Attribute): unknown[] {
  return attribute.many ? (value as unknown[]) : ofOne(value);
}

function holds(rule: Rule, node: Node): boolean {
  try {
    return rule.body(node) === true;
  } catch (error) {
    if (error instanceof TooLarge) return false;
    throw error;
  }
}

export class Model {
  private readonly shape: Shape;
  private readonly rules: Map<string, Rule[]>;
  private readonly types: Map<string, new (values: any) => DimRecord>;

  constructor(shape: string, rules: [string, Rule[]][], types: [string, new (values: any) => DimRecord][]) {
    this.shape = readShape(shape);
    this.rules = new Map(rules);
    this.types = new Map(types);
  }

  fromJson(text: string | Uint8Array, type: string): any {
    return withinDepth(() => this.typed(this.plain(readJson(text), type), type));
  }

  fromAvro(data: Uint8Array, schema: string): any {
    return withinDepth(() => this.typed(this.plain(readAvro(data, schema), this.shape.root), this.shape.root));
  }

  toAvro(record: DimRecord): Uint8Array {
    return withinDepth(() => writeAvro(this.shape, this.plain(record, this.shape.root)));
  }

  plain(value: unknown, type: string): Plain {
    return withinDepth(() => this.object(value, type, new Map(), ""));
  }

  private isObject(type: string): boolean {
    return this.shape.classes.has(type) || this.shape.variants.has(type);
  }

  private member(given: unknown, name: string, field: string, path: string): unknown {
    if (given instanceof Map) return given.get(name) ?? null;
    if (typeof given !== "object" || given === null || Array.isArray(given)) {
      throw new RecordError("expected an object", path);
    }
    return (given as Record<string, unknown>)[field] ?? null;
  }

  private object(given: unknown, type: string, found: Plain, path: string): Plain {
    this.member(given, "$type", "$type", path);
    for (const { name, field, many, type: declared } of this.shape.classes.get(type)!) {
      const value = this.member(given, name, field, path);
      const at = below(path, name);
      if (!many) {
        found.set(name, value === null ? null : this.value(value, declared, at));
      } else if (value === null || Array.isArray(value)) {
        found.set(
          name,
          Array.from(value ?? [], (each, index) => this.value(each, declared, `${at}[${index}]`)),
        );
      } else {
        throw new RecordError("expected a list", at);
      }
    }
    return found;
  }

  private value(value: unknown, type: string, path: string): unknown {
    const literals = this.shape.enumerations.get(type);
    const variants = this.shape.variants.get(type);
    if (literals) {
      if (literals.includes(value as string)) return value;
      throw new RecordError(`expected a literal of ${type}: ${literals.join(", ")}`, path);
    }
    if (!variants)
      return this.isObject(type) ? this.object(value, type, new Map(), path) : plainValue(value, type, path);
    const name = (this.member(value, "$type", "$type", path) ?? type) as string;
    if (!variants.includes(name)) throw new RecordError(`expected "$type" to be one of ${variants.join(", ")}`, path);
    return this.object(value, name, new Map([["$type", name]]), path);
  }

  private typed(value: unknown, type: string): unknown {
    if (Array.isArray(value)) return value.map((each) => this.typed(each, type));
    if (!(value instanceof Map)) return value;
    const name = value.get("$type") ?? type;
    const entries = this.shape.classes
      .get(name)!
      .map((each) => [each.field, this.typed(value.get(each.name), each.type)]);
    return new (this.types.get(name)!)(Object.fromEntries(entries));
  }

  violations(plain: Plain, type: string): Violation[] {
    const nodes: Node[] = [];
    withinDepth(() => this.link(plain, type, "", nodes));
    const found: Violation[] = [];
    for (const node of nodes) {
      for (const attribute of this.shape.classes.get(node.type)!) {
        const { name, lower, upper, unique, message } = attribute;
        const values = listed(node.values.get(name), attribute);
        const repeats = unique && distinct(values).length < values.length;
        if (values.length < lower || values.length > (upper ?? Infinity) || repeats) {
          found.push({ rule: `${node.type}.${name}`, path: below(node.path, name), message });
        }
      }
      for (const rule of this.rules.get(node.type)!) {
        if (!holds(rule, node)) found.push({ rule: rule.id, path: node.path, message: rule.message });
      }
    }
    return found;
  }

  private link(plain: Plain, type: string, path: string, nodes: Node[]): Node {
    const node = new Node((plain.get("$type") as string | undefined) ?? type, path, nodes.length, new Map(plain));
    nodes.push(node);
    for (const attribute of this.shape.classes.get(node.type)!.filter((each) => this.isObject(each.type))) {
      const nested = listed(plain.get(attribute.name), attribute).map((each, index) => {
        const at = below(path, attribute.name) + (attribute.many ? `[${index}]` : "");
        const part = this.link(each as Plain, attribute.type, at, nodes);
        part.values.set(attribute.opposite, node);
        return part;
      });
      node.values.set(attribute.name, attribute.many ? nested : (nested[0] ?? null));
    }
    return node;
  }
}
