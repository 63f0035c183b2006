/** OCL's undefined value, which is null, its logic and its equality. The rules were type-checked as OCL. */

export type Value = any;
type Later = () => Value;

/** An object as rules see it. It equals only itself. */
export class Node {
  readonly type: string;
  readonly path: string;
  readonly place: number;
  readonly values: Map<string, Value>;

  constructor(type: string, path: string, place: number, values: Map<string, Value>) {
    this.type = type;
    this.path = path;
    this.place = place;
    this.values = values;
  }
}

/** A number or a collection outgrew what a rule can work with, so the rule does not hold. */
export class TooLarge extends Error {}

export function strictly(operation: (...operands: Value[]) => Value, ...operands: Value[]): Value {
  return operands.includes(null) ? null : operation(...operands);
}

/** The last operand may be undefined. */
export function withElement(operation: (...operands: Value[]) => Value, ...operands: Value[]): Value {
  return operands.slice(0, -1).includes(null) ? null : operation(...operands);
}

export function both(left: Value, later: Later): Value {
  const right = left === false ? left : later();
  return left === null && right !== false ? null : right;
}

export function either(left: Value, later: Later): Value {
  const right = left === true ? left : later();
  return left === null && right !== true ? null : right;
}

export const negation = (value: boolean) => !value;
export const implies = (left: Value, later: Later) => either(strictly(negation, left), later);
export const bind = (value: Value, body: (value: Value) => Value) => body(value);

export function branch(condition: Value, then: Later, otherwise: Later): Value {
  return condition === null ? null : condition ? then() : otherwise();
}

/** Equal for equal values: 1 is 1.0, and NaN is NaN. */
export function key(value: Value): string {
  if (value instanceof Node) return `#${value.place}`;
  if (Array.isArray(value)) return `[${value.map(key).join()}]`;
  return typeof value === "string" ? JSON.stringify(value) : String(Number.isInteger(value) ? BigInt(value) : value);
}

export const equal = (left: Value, right: Value) => left === right || key(left) === key(right);
export const unequal = (left: Value, right: Value) => !equal(left, right);
export const read = (source: Node, name: string) => source.values.get(name) ?? null;
export const holder = read;
export const isOf = (value: Value, classes: Value[]) => classes.includes(value === null ? null : value.type);
