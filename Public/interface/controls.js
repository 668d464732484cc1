// The small parts that every page is made of.

import { t } from "../language/translate.js";
import { changed } from "../state/store.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Props} Props */
/** @typedef {import("./icons.js").IconName} IconName */

/**
 * @param {string} label
 * @param {Props["onclick"]} onclick
 * @param {Props & {icon?: IconName}} [options]
 */
export function button(label, onclick, { icon: name, ...props } = {}) {
  return h("button.button", { type: "button", onclick, ...props }, name && icon(name), label);
}

/**
 * @param {IconName} name
 * @param {string} label
 * @param {Props["onclick"]} onclick
 * @param {Props} [props]
 */
export function iconButton(name, label, onclick, props) {
  const all = { type: "button", title: label, "aria-label": label, onclick, ...props };
  return h("button.icon-button", all, icon(name));
}

/**
 * @param {string} label
 * @param {boolean} isOn
 * @param {(isOn: boolean) => unknown} set
 * @param {string} [hint]
 */
export function toggle(label, isOn, set, hint) {
  return h(
    "button.toggle",
    { type: "button", role: "switch", "aria-checked": isOn, onclick: () => set(!isOn) },
    h("span.stack", h("span.label", label), hint && h("span.hint", hint)),
    h("span.toggle-track"),
  );
}

/**
 * A radio button or check box with its label.
 * @param {Props} input
 * @param {...Child} label
 */
export const choice = (input, ...label) => h("label.choice", h("input", input), ...label);

/**
 * @param {string} label
 * @param {string} value
 * @param {(value: string) => void} set
 * @param {Props} [props]
 */
export function textInput(label, value, set, props) {
  return h("input.input", {
    type: "text",
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": label,
    value,
    oninput: ({ target }) => {
      set(target.value);
      changed();
    },
    ...props,
  });
}

/** @type {typeof textInput} */
export const field = (label, value, set, props) =>
  h("label.field", h("span.label", label), textInput(label, value, set, props));

/** @type {typeof textInput} */
export const searchField = (label, value, set, props) =>
  h(
    "div.search",
    icon("search"),
    textInput(label, value, set, { type: "search", placeholder: label, ...props }),
  );

/**
 * @param {number | null} fraction null while the whole is unknown
 * @param {string} label
 */
export function progressBar(fraction, label) {
  const percent = fraction === null ? null : Math.floor(fraction * 100);
  const props = { role: "progressbar", "aria-label": label, "aria-valuenow": percent };
  return h("div.progress", { ...props, "--done": fraction });
}

/**
 * @param {IconName} name
 * @param {string} title
 * @param {string} text
 * @param {...Child} actions
 */
export const emptyState = (name, title, text, ...actions) =>
  h("div.empty", h("div.empty-mark", icon(name)), h("h2", title), h("p", text), ...actions);

/**
 * @param {string} title
 * @param {string} subtitle
 * @param {...Child} actions
 */
export const pageHeader = (title, subtitle, ...actions) =>
  h("header.page-header", h("div.stack", h("h1", title), h("p.hint", subtitle)), ...actions);

/** @param {[string, Child][]} rows a row without a value is left out */
export const facts = (rows) =>
  h(
    "dl.facts",
    rows.map(([term, value]) => value && h("div", h("dt", term), h("dd", value))),
  );

/** @param {number} count */
export const badge = (count) =>
  count > 0 &&
  h(
    "span.badge",
    { role: "img", "aria-label": t("common.count", { count }) },
    count > 99 ? "99+" : count,
  );
