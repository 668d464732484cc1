import { gatewayNow } from "../gateway/api.js";
import { locale, t } from "./translate.js";

/**
 * Making a formatter is slow, so each is made once for each locale.
 * @template Formatter
 * @param {(locale: string) => Formatter} make
 * @returns {() => Formatter}
 */
function perLocale(make) {
  /** @type {Record<string, Formatter>} */
  const made = {};
  return () => {
    made[locale()] ??= make(locale());
    return made[locale()];
  };
}

const number = perLocale((tag) => new Intl.NumberFormat(tag, { maximumSignificantDigits: 3 }));
const list = perLocale((tag) => new Intl.ListFormat(tag, { style: "short" }));
const clock = perLocale((tag) => new Intl.DateTimeFormat(tag, { timeStyle: "short" }));
const longDay = perLocale((tag) => new Intl.DateTimeFormat(tag, { dateStyle: "full" }));
const shortDay = perLocale(
  (tag) => new Intl.DateTimeFormat(tag, { month: "short", day: "numeric" }),
);
const moment = perLocale(
  (tag) => new Intl.DateTimeFormat(tag, { dateStyle: "medium", timeStyle: "short" }),
);
export const collator = perLocale((tag) => new Intl.Collator(tag, { numeric: true }));

const sizeUnits = ["B", "kB", "MB", "GB", "TB", "PB"];

/** @param {number} bytes */
export function formatSize(bytes) {
  let value = bytes;
  let unit = 0;
  for (; value >= 999.5 && unit < sizeUnits.length - 1; unit += 1) value /= 1000;
  return `${number().format(value)}\u00A0${sizeUnits[unit]}`;
}

/** @param {number} bytesPerSecond */
export const formatRate = (bytesPerSecond) => `${formatSize(bytesPerSecond)}/s`;

/** @param {number} milliseconds */
export function formatRoundTrip(milliseconds) {
  const rounded = milliseconds < 10 ? Math.ceil(milliseconds * 10) / 10 : Math.round(milliseconds);
  return `${number().format(rounded)} ms`;
}

/** @param {number} seconds */
export function formatTimeLeft(seconds) {
  if (seconds < 90) return t("time.secondsLeft", { count: Math.ceil(seconds) });
  if (seconds < 90 * 60) return t("time.minutesLeft", { count: Math.round(seconds / 60) });
  return t("time.hoursLeft", { count: Math.round(seconds / 3600) });
}

/** @param {number} seconds */
export function formatCountdown(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(
    Math.floor,
  );
  /** @param {number} value */
  const padded = (value) => `${value}`.padStart(2, "0");
  return `${hours > 0 ? `${hours}:${padded(minutes)}` : minutes}:${padded(rest)}`;
}

/** @param {string[]} items */
export const formatList = (items) => list().format(items);

/** @param {number} time */
export const formatClock = (time) => clock().format(time);

/** @param {number} time */
export const formatMoment = (time) => moment().format(time);

/**
 * The local midnight before a time.
 * @param {number} time
 */
export const dayOf = (time) => new Date(time).setHours(0, 0, 0, 0);

/** @param {number} time */
export function formatDay(time) {
  const today = dayOf(gatewayNow());
  if (dayOf(time) === today) return t("time.today");
  return dayOf(time) === dayOf(today - 1) ? t("time.yesterday") : longDay().format(time);
}

/**
 * The time for today, and the date for any other day.
 * @param {number} time
 */
export const formatRecent = (time) =>
  dayOf(time) === dayOf(gatewayNow()) ? formatClock(time) : shortDay().format(time);

/** @param {(string | false | null | undefined)[]} parts */
export const dotted = (parts) => parts.filter(Boolean).join(" · ");
