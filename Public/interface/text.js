// Showing text that someone else wrote.

import { h } from "./dom.js";

const steersDisplay = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;
/** Prose needs line breaks, tabs and direction marks, but never an override. */
const steersProse = /(?![\t\n\r])[\p{Cc}\u202D\u202E]/gu;
const rightToLeft = /[\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC]/;

/** @param {string} character */
const spelledOut = (character) => `\\u{${character.charCodeAt(0).toString(16).toUpperCase()}}`;

/**
 * A name, with whatever could disguise it or reorder the line around it made visible.
 * @param {string} name
 */
export function visible(name) {
  const shown = name.replace(steersDisplay, spelledOut);
  return rightToLeft.test(shown) ? `\u2068${shown}\u2069` : shown;
}

/** @param {string} text */
export const visibleProse = (text) => text.replace(steersProse, spelledOut);

/**
 * Prose with its web addresses as links. A link shows exactly where it leads.
 * @param {string} text
 */
export function withLinks(text) {
  const pieces = visibleProse(text).split(
    /(\bhttps?:\/\/[^\s<>"\\\p{Cf}\u3000-\u303F\uFF00-\uFF65]+)/iu,
  );
  return pieces.flatMap((piece, index) => {
    if (index % 2 === 0) return [piece];
    const address = withoutClosingPunctuation(piece);
    if (!URL.canParse(address)) return [piece];
    // In https://bank.example@evil.example, what looks like the host is a user name.
    const { username, password } = new URL(address);
    if (username || password) return [piece];
    const link = h("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, address);
    return [link, piece.slice(address.length)];
  });
}

/** @param {string} address */
function withoutClosingPunctuation(address) {
  const closing = address.includes("(") ? ".,;:!?'" : ".,;:!?')]";
  let end = address.length;
  while (closing.includes(address[end - 1])) end -= 1;
  return address.slice(0, end);
}

/**
 * Whether any of `texts` holds what was typed into a filter field.
 * @param {string} filter
 * @param {string[]} texts
 */
export function matches(filter, texts) {
  const wanted = filter.trim().normalize().toLowerCase();
  return !wanted || texts.some((text) => text.normalize().toLowerCase().includes(wanted));
}
