/** OCL's operations on dates and times, which are ISO text. A moment is microseconds since 1970. */

import { divide } from "./numbers.js";

export const DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}";
export const CLOCK = "(?:[01][0-9]|2[0-3]):[0-5][0-9]";
export const DAY = 86_400_000_000n;

const TIME = `(${CLOCK})(?::([0-5][0-9])(?:\\.([0-9]{1,6}))?)?`;
const ONLY_TIME = new RegExp(`^${TIME}$`);
const MOMENT = new RegExp(`^(${DATE})(?:[T ]${TIME})?$`);
const [FIRST_DAY, LAST_DAY] = [-719_162n, 2_932_896n]; // of the years 1 and 9999

const sinceMidnight = (moment: bigint) => ((moment % DAY) + DAY) % DAY;
const dayOf = (moment: bigint) => (moment - sinceMidnight(moment)) / DAY;
const calendar = (moment: bigint) => new Date(Number((moment - (sinceMidnight(moment) % 1000n)) / 1000n));

export function timeText(moment: bigint): string {
  const fraction = String(sinceMidnight(moment) % 1_000_000n).padStart(6, "0");
  return calendar(sinceMidnight(moment)).toISOString().slice(11, 19) + `.${fraction}`.replace(/\.?0*$/, "");
}

export function momentText(moment: bigint): string | null {
  if (dayOf(moment) < FIRST_DAY || dayOf(moment) > LAST_DAY) return null;
  return calendar(moment).toISOString().slice(0, 11) + timeText(moment);
}

export function dayIn(text: string): bigint | null {
  const [, date, clock = "00:00", seconds = "00", fraction = ""] = MOMENT.exec(text) ?? [];
  const milliseconds = date ? Date.parse(`${date}T${clock}:${seconds}Z`) : NaN;
  if (Number.isNaN(milliseconds)) return null;
  const moment = BigInt(milliseconds) * 1000n + BigInt(fraction.padEnd(6, "0"));
  return momentText(moment)?.slice(0, 10) === date ? moment : null; // 30 February is parsed as a day in March
}

const momentIn = (text: string) => dayIn(ONLY_TIME.test(text) ? `1970-01-01T${text}` : text);

function from<T>(read: (text: string) => bigint | null, take: (moment: bigint, text: string) => T) {
  return (text: string) => {
    const moment = read(text);
    return moment === null ? null : take(moment, text);
  };
}

export const year = from(dayIn, (moment) => BigInt(calendar(moment).getUTCFullYear()));
export const month = from(dayIn, (moment) => BigInt(calendar(moment).getUTCMonth() + 1));
export const day = from(dayIn, (moment) => BigInt(calendar(moment).getUTCDate()));
export const dayOfWeek = from(dayIn, (moment) => BigInt(calendar(moment).getUTCDay() || 7));
export const dayOfYear = from(dayIn, (_, text) => daysUntil(`${text.slice(0, 4)}-01-01`, text)! + 1n);
export const hour = from(momentIn, (moment) => BigInt(calendar(moment).getUTCHours()));
export const minute = from(momentIn, (moment) => BigInt(calendar(moment).getUTCMinutes()));
export const second = from(momentIn, (moment) => BigInt(calendar(moment).getUTCSeconds()));
export const toDate = from(dayIn, (_, text) => text.slice(0, 10));
export const toDateTime = from(dayIn, momentText);
export const toTime = from(momentIn, timeText);
export const withoutZone = (instant: string) => instant.slice(0, -1);

export function plusDays(text: string, days: bigint): string | null {
  const later = from(dayIn, (moment) => momentText(moment + days * DAY))(text);
  return later && text.length === 10 ? later.slice(0, 10) : later;
}

export function daysUntil(first: string, last: string): bigint | null {
  const [start, end] = [dayIn(first), dayIn(last)];
  return start === null || end === null ? null : dayOf(end) - dayOf(start);
}

export function secondsUntil(first: string, last: string): number | null {
  const [start, end] = [momentIn(first), momentIn(last)];
  return start === null || end === null ? null : divide(end - start, 1_000_000n);
}
