// The entries of a folder that a transfer left out.

import { h } from "../interface/dom.js";
import { escapeName } from "../interface/text.js";
import { t } from "../language/translate.js";

/** The last entry of a list that was cut short has this reason, and names no file. */
const more = "more";
const reasonsWithoutLoss = ["symlink", "special", more];
const wordedReasons = /** @type {const} */ ([
  "changing",
  "data_folder",
  "declined",
  "interrupted",
  "more",
  "special",
  "symlink",
  "too_deep",
  "too_large",
  "unreadable",
  "unwritable",
  "vanished",
]);

/**
 * Whether a transfer completed without some of its content.
 * @param {Transfer} transfer
 */
export const isIncomplete = ({ state, skipped }) =>
  state === "completed" && skipped.some(({ reason }) => !reasonsWithoutLoss.includes(reason));

/** @param {Transfer} transfer */
export function skippedLabel({ skipped }) {
  const isCut = skipped.at(-1)?.reason === more;
  return t("transfer.skipped", { count: isCut ? `${skipped.length - 1}+` : skipped.length });
}

/** @param {Transfer} transfer */
export const skippedRows = ({ skipped }) =>
  skipped.map(({ path, reason }) => {
    const worded = wordedReasons.find((one) => one === reason);
    const why = h("span.hint", worded ? t(`skipped.${worded}`) : escapeName(reason));
    return h("p", reason !== more && [h("code", escapeName(path)), " "], why);
  });
