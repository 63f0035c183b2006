/** From a value in any form that is accepted to its one plain form. */

import { CLOCK, DATE, dayIn, momentText, timeText } from "./dates.js";
import { RecordError } from "./errors.js";

const TIME = `${CLOCK}(?::[0-5][0-9](?:\\.[0-9]{1,9})?)?`;
const ANY_DATE = new RegExp(`^${DATE}$`);
const ANY_TIME = new RegExp(`^${TIME}$`);
const ANY_INSTANT = new RegExp(`^(${DATE}[T ]${TIME})(?:Z|([+-])([01][0-9]|2[0-3]):?([0-5][0-9]))?$`);

function instant(text: string): string | null {
  const [, local, sign, hours, minutes] = ANY_INSTANT.exec(text) ?? [];
  const moment = local ? dayIn(local.slice(0, 26)) : null;
  const offset = sign ? BigInt(Number(sign + hours) * 60 + Number(sign + minutes)) * 60_000_000n : 0n;
  const inUtc = moment === null ? null : momentText(moment - offset);
  return inUtc && `${inUtc}Z`;
}

export function plainValue(value: unknown, type: string, path: string): unknown {
  const refuse = (reason: string): never => {
    throw new RecordError(reason, path);
  };
  const text = typeof value === "string" ? value : "";
  switch (type) {
    case "string":
      if (/\p{Surrogate}/u.test(text)) refuse("the text has half of a surrogate pair");
      return typeof value === "string" ? value : refuse("expected text");
    case "integer":
      if (Number.isSafeInteger(value)) return BigInt(value as number);
      if (typeof value !== "bigint") return refuse("expected a whole number");
      return BigInt.asIntN(64, value) === value ? value : refuse("the number does not fit 64 bits");
    case "double":
      if (typeof value === "number" || ["NaN", "Infinity", "-Infinity"].includes(text)) return Number(value);
      if (typeof value !== "bigint") return refuse("expected a number");
      return Number.isFinite(Number(value)) ? Number(value) : refuse("the number does not fit a double");
    case "boolean":
      return typeof value === "boolean" ? value : refuse("expected true or false");
    case "date":
      return ANY_DATE.test(text) && dayIn(text) !== null ? text : refuse("expected a date such as 2024-01-31");
    case "dateTime":
      return instant(text) ?? refuse("expected a date and time such as 2024-01-31T12:00:00Z");
    default:
      if (!ANY_TIME.test(text)) refuse("expected a time such as 12:00:00");
      return timeText(dayIn(`1970-01-01T${text.slice(0, 15)}`)!);
  }
}
