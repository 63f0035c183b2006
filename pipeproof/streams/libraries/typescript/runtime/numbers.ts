/** OCL's arithmetic on bigint and number, and the order of numbers and of texts. */

import { TooLarge, type Value } from "./logic.js";

type Numeric = bigint | number;

export function real(number: Numeric): number {
  if (typeof number === "bigint" && !Number.isFinite(Number(number))) throw new TooLarge();
  return Number(number);
}

function arithmetic(apply: (left: Value, right: Value) => Numeric) {
  return (left: Numeric, right: Numeric) =>
    typeof left === "bigint" && typeof right === "bigint" ? apply(left, right) : apply(real(left), real(right));
}

export const add = arithmetic((left, right) => left + right);
export const subtract = arithmetic((left, right) => left - right);
export const multiply = arithmetic((left, right) => left * right);
export const negate = (number: Numeric) => -number;
export const absolute = (number: Numeric) => (typeof number === "number" ? Math.abs(number) : magnitude(number));
export const quotient = (left: bigint, right: bigint) => (right === 0n ? null : left / right);
export const remainder = (left: bigint, right: bigint) => (right === 0n ? null : left % right);

function magnitude(number: bigint): bigint {
  return number < 0n ? -number : number;
}

/** Whole numbers are divided exactly, and rounded once. */
export function divide(left: Numeric, right: Numeric): number | null {
  if (Number(right) === 0) return null;
  if (typeof left !== "bigint" || typeof right !== "bigint") return real(left) / real(right);
  const shift = 64 - magnitude(left).toString(2).length + magnitude(right).toString(2).length;
  const above = magnitude(left) << BigInt(Math.max(shift, 0));
  const under = magnitude(right) << BigInt(Math.max(-shift, 0));
  const half = shift >> 1;
  const size = Number((above / under) | (above % under ? 1n : 0n)) / 2 ** half / 2 ** (shift - half);
  if (!Number.isFinite(size)) throw new TooLarge();
  return left < 0n === right < 0n ? size : -size;
}

/** Null comes first and NaN last. Texts are compared by character, and not by UTF-16 unit. */
export function compare(left: Value, right: Value): number {
  if (left === null || right === null) return Number(left !== null) - Number(right !== null);
  if (left !== left || right !== right) return Number(left !== left) - Number(right !== right);
  if (typeof left !== "string") return left < right ? -1 : Number(left > right);
  let at = 0;
  while (at < left.length && left[at] === right[at]) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}

export const less = (left: Value, right: Value) => (typeof left === "string" ? compare(left, right) < 0 : left < right);
export const atMost = (left: Value, right: Value) =>
  typeof left === "string" ? compare(left, right) <= 0 : left <= right;
export const more = (left: Value, right: Value) => less(right, left);
export const atLeast = (left: Value, right: Value) => atMost(right, left);

function extreme(items: Value[], beats: (left: Value, right: Value) => boolean): Value {
  if (!items.length || items.includes(null)) return null;
  if (items.includes(NaN)) return NaN;
  const chosen = items.reduce((best, each) => (beats(each, best) ? each : best));
  return items.some((each) => typeof each === "number") && absolute(chosen) <= 2 ** 53 ? Number(chosen) : chosen;
}

export const least = (items: Value[]) => extreme(items, less);
export const greatest = (items: Value[]) => extreme(items, more);
export const lesser = (left: Value, right: Value) => least([left, right]);
export const greater = (left: Value, right: Value) => greatest([left, right]);

function whole(round: (number: number) => number) {
  return (number: Numeric) =>
    typeof number === "bigint" ? number : Number.isFinite(number) ? BigInt(round(number)) : null;
}

export const floor = whole(Math.floor);
export const ceiling = whole(Math.ceil);
export const nearest = whole((number) => Math.floor(number) + Number(number - Math.floor(number) >= 0.5));
export const sign = (number: Numeric) => BigInt(number > 0) - BigInt(number < 0);
export const root = (number: Numeric) => (number < 0 ? null : Math.sqrt(real(number)));

function finite(apply: (...operands: number[]) => number) {
  return (...operands: Numeric[]) => {
    const result = apply(...operands.map(Number));
    return Number.isFinite(result) ? result : null;
  };
}

export const power = finite((base, exponent) =>
  base === 1 || (base === -1 && Math.abs(exponent) === Infinity) ? 1 : base ** exponent,
);
export const exp = finite(Math.exp);
export const ln = finite(Math.log);
export const log10 = finite(Math.log10);
export const total = (items: Value[]) => (items.includes(null) ? null : items.reduce(add, 0n));

/** Rounded once, unless a partial sum is not finite. */
export function realTotal(items: Value[]): Numeric | null {
  if (items.includes(null) || (items.length && items.every((each) => typeof each === "bigint"))) return total(items);
  const running = items.reduce(add, 0);
  if (!Number.isFinite(running)) return running;
  // Every double is a whole multiple of 2 to the power of -1074.
  const scaled = items.map(real).map((each) => {
    let shift = 1074n;
    for (; !Number.isInteger(each); shift--) each *= 2;
    return BigInt(each) << shift;
  });
  return divide(total(scaled), 1n << 1074n);
}
