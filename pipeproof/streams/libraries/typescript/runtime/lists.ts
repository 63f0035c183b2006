/** OCL's collections, all arrays here. The generated code asks for `distinct` where a Set needs it. */

import { Node, TooLarge, type Value, equal, key } from "./logic.js";
import { compare } from "./numbers.js";

type Items = Value[];
type Body = (item: Value) => Value;

const MOST_ITEMS = 5_000_000;

export function between(first: bigint, last: bigint): Items {
  if (last - first >= MOST_ITEMS) throw new TooLarge();
  return Array.from({ length: Math.max(Number(last - first) + 1, 0) }, (_, index) => first + BigInt(index));
}

export function distinct(items: Items): Items {
  const seen = new Set<string>();
  return items.filter((each) => seen.size < seen.add(key(each)).size);
}

export function sameItems(left: Items | null, right: Items | null): boolean {
  return left?.map(key).sort().join() === right?.map(key).sort().join();
}

export function withoutAll(items: Items, others: Items): Items {
  const gone = new Set(others.map(key));
  return items.filter((each) => !gone.has(key(each)));
}

export function intersection(items: Items, others: Items): Items {
  const left = new Map<string, number>();
  const change = (item: Value, by: number) => left.set(key(item), (left.get(key(item)) ?? 0) + by).get(key(item))!;
  others.forEach((each) => change(each, 1));
  return items.filter((each) => change(each, -1) >= 0);
}

export function insertAt(items: Items, place: bigint, value: Value): Items | null {
  const index = Number(place) - 1;
  return index >= 0 && index <= items.length ? [...items.slice(0, index), value, ...items.slice(index)] : null;
}

export function part(items: Items, start: bigint, end: bigint): Items | null {
  return start >= 1n && start <= end && end <= items.length ? items.slice(Number(start) - 1, Number(end)) : null;
}

export const ofOne = (value: Value): Items => (value === null ? [] : [value]);
export const size = (items: Items) => BigInt(items.length);
export const isEmpty = (items: Items) => items.length === 0;
export const notEmpty = (items: Items) => items.length > 0;
export const includes = (items: Items, value: Value) => items.some((each) => equal(each, value));
export const excludes = (items: Items, value: Value) => !includes(items, value);
export const count = (items: Items, value: Value) => size(items.filter((each) => equal(each, value)));
export const indexOf = (items: Items, value: Value) =>
  BigInt(items.findIndex((each) => equal(each, value)) + 1) || null;
export const includesAll = (items: Items, others: Items) => isEmpty(withoutAll(others, items));
export const excludesAll = (items: Items, others: Items) => isEmpty(intersection(items, others));
export const concat = (items: Items, others: Items) => [...items, ...others];
export const append = (items: Items, value: Value) => [...items, value];
export const prepend = (items: Items, value: Value) => [value, ...items];
export const prependNew = (items: Items, value: Value) => (includes(items, value) ? items : prepend(items, value));
export const without = (items: Items, value: Value) => withoutAll(items, [value]);
export const symmetricDifference = (left: Items, right: Items) =>
  concat(withoutAll(left, right), withoutAll(right, left));
export const product = (items: Items, others: Items) => items.flatMap((one) => others.map((other) => [one, other]));
export const flatten = (items: Items) => items.flat();
export const at = (items: Items, place: bigint) => items[Number(place) - 1] ?? null;
export const first = (items: Items) => at(items, 1n);
export const last = (items: Items) => at(items, size(items));
export const reverse = (items: Items) => [...items].reverse();

export const forAll = (items: Items, body: Body) => items.every(body);
export const exists = (items: Items, body: Body) => items.some(body);
export const one = (items: Items, body: Body) => select(items, body).length === 1;
export const find = (items: Items, body: Body) => items.find(body) ?? null;
export const select = (items: Items, body: Body) => items.filter(body);
export const reject = (items: Items, body: Body) => items.filter((each) => !body(each));
export const collect = (items: Items, body: Body) => items.map(body);
export const isUnique = (items: Items, body: Body) => distinct(items.map(body)).length === items.length;
export const sortedBy = (items: Items, body: Body) =>
  [...items].sort((left, right) => compare(body(left), body(right)));

export function iterate(items: Items, body: (item: Value) => Body, first: Value): Value {
  return items.reduce((total, each) => body(each)(total), first);
}

/** Objects keep the order of the record, and texts sort by UTF-16 units. */
export function ascending(items: Items): Items {
  if (!items.some((each) => typeof each === "string")) {
    return sortedBy(items, (each) => (each instanceof Node ? each.place : each));
  }
  return [...items.filter((each) => each === null), ...without(items, null).sort()];
}

/** The body gives a list. */
export function closure(items: Items, body: Body): Items {
  const reached = new Map<string, Value>();
  for (const pending = reverse(items); pending.length;) {
    const each = pending.pop();
    if (reached.has(key(each))) continue;
    if (reached.set(key(each), each).size > MOST_ITEMS) throw new TooLarge();
    if (each !== null) reverse(flatten([body(each)])).forEach((next) => pending.push(next));
  }
  return [...reached.values()];
}
