import { explain, t } from "../language/translate.js";
import { changed, trim } from "../state/store.js";
import { iconButton } from "./controls.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * Keyed by their text, so that a repeated one shows once.
 * @type {Map<string, {isProblem: boolean}>}
 */
const toasts = new Map();

/** @param {string} text */
export function showToast(text) {
  add(text, false);
  setTimeout(() => dismiss(text), 2500);
}

/**
 * A problem stays until it is dismissed, since it says what to do.
 * @param {Failure} failure
 */
export const showProblem = (failure) => add(explain(failure), true);

export function toastsView() {
  const views = [...toasts].map(([text, { isProblem }]) =>
    h(
      "div.toast",
      { key: text, class: isProblem && "problem" },
      icon(isProblem ? "alert" : "check"),
      h("p", text),
      isProblem && iconButton("close", t("common.dismiss"), () => dismiss(text)),
    ),
  );
  return h("div.toasts", { role: "status" }, views);
}

/**
 * @param {string} text
 * @param {boolean} isProblem
 */
function add(text, isProblem) {
  toasts.set(text, { isProblem });
  trim(toasts, 3);
  changed();
}

/** @param {string} text */
function dismiss(text) {
  toasts.delete(text);
  changed();
}
