/** OCL's operations on text. Positions count characters, from 1, and not UTF-16 units. */

import { at, part } from "./lists.js";
import type { Value } from "./logic.js";

const SPACE = " \t\n\r\f\v";
const REAL = /^[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|Infinity)$/;

export const characters = (text: string) => Array.from(text);
export const length = (text: string) => BigInt(characters(text).length);
export const concat = (left: string, right: string) => left + right;
export const character = (text: string, place: bigint) => at(characters(text), place);
export const substring = (text: string, first: bigint, last: bigint) =>
  part(characters(text), first, last)?.join("") ?? "";

const place = (text: string, index: number) => (index < 0 ? 0n : length(text.slice(0, index)) + 1n);

export const indexOf = (text: string, other: string) => place(text, text ? text.indexOf(other) : -1);
export const lastIndexOf = (text: string, other: string) => place(text, text.lastIndexOf(other));
export const upper = (text: string) => text.toUpperCase();
export const lower = (text: string) => text.toLowerCase();
export const sameLetters = (left: string, right: string) => lower(left) === lower(right);
export const startsWith = (text: string, other: string) => text.startsWith(other);
export const endsWith = (text: string, other: string) => text.endsWith(other);
export const contains = (text: string, other: string) => text.includes(other);
export const replace = (text: string, old: string, other: string) => (old ? text.split(old).join(other) : text);
export const join = (parts: Value[], separator: string) => (parts.includes(null) ? null : parts.join(separator));

export function trim(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.includes(text.charAt(start))) start++;
  while (start < end && SPACE.includes(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

/** The pattern is anchored. */
export const matches = (text: string, pattern: RegExp) => pattern.test(text);

/** A piece is text, or the number of a group. Only the pattern of `replaceAll` is global. */
export function replaceAll(text: string, pattern: RegExp, pieces: (string | bigint)[]): string {
  const expand = (...groups: Value[]) => pieces.map((each) => (typeof each === "string" ? each : groups[Number(each)]));
  return text.replace(pattern, (...groups) => expand(...groups).join(""));
}

export const replaceFirst = replaceAll;

export function split(text: string, pattern: RegExp): string[] {
  const parts: string[] = [];
  let start = 0;
  for (const match of text.matchAll(pattern)) {
    parts.push(text.slice(start, match.index));
    start = match.index! + match[0].length;
  }
  parts.push(text.slice(start));
  while (text && parts.at(-1) === "") parts.pop();
  return parts;
}

export const toInteger = (text: string) => (/^[+-]?[0-9]{1,4000}$/.test(text) ? BigInt(text) : null);
export const toReal = (text: string) => (REAL.test(trim(text)) ? Number(text) : null);
export const toBoolean = (text: string) => lower(text) === "true";

/** A Real is written as Java writes it. */
export function spell(value: Value): string {
  if (typeof value !== "number" || !Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  const isPlain = Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7;
  return (isPlain ? String(value) : value.toExponential().replace(/e\+?/, "E")).replace(/^-?[0-9]+(?=E|$)/, "$&.0");
}
