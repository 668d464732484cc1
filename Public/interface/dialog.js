// One modal dialog at a time, and only ever because the person asked for it.

import { t } from "../language/translate.js";
import { changed, drawNow } from "../state/store.js";
import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { Form, submitButton } from "./form.js";

/** @typedef {{title: string, body: import("./dom.js").Child, props?: import("./dom.js").Props}} Content */

/** @type {{key: string, content: () => Content | null, element?: HTMLDialogElement} | null} */
let current = null;
let opened = 0;

/** @param {() => Content | null} content called at each drawing; null once its subject has gone */
export function openDialog(content) {
  closeDialog();
  opened += 1;
  current = { key: `dialog-${opened}`, content };
  drawNow();
}

export function closeDialog() {
  // Closing, unlike removing, gives the focus back to where it was.
  current?.element?.close();
  current = null;
  changed();
}

export function dialogView() {
  const dialog = current;
  const content = dialog?.content();
  if (!dialog || !content) {
    if (dialog) closeDialog();
    return null;
  }
  return h(
    "dialog.dialog",
    {
      key: dialog.key,
      "aria-labelledby": "dialog-title",
      closedby: "any",
      mounted: (element) => {
        dialog.element = /** @type {HTMLDialogElement} */ (element);
        dialog.element.showModal();
      },
      onclose: () => current === dialog && closeDialog(),
      ...content.props,
    },
    h(
      "div.dialog-header",
      h("h2", { id: "dialog-title" }, content.title),
      iconButton("close", t("common.close"), closeDialog),
    ),
    h("div.dialog-body", content.body),
  );
}

/**
 * @param {string} label
 * @param {import("./dom.js").Props} [props]
 */
export const dialogButtons = (label, props) =>
  h("div.buttons.end", button(t("common.cancel"), closeDialog), submitButton(label, props));

/**
 * Asks before something that cannot be undone.
 * @param {{title: string, text: string, verb: string, isHarmless?: boolean}} question
 * @param {() => unknown} action
 */
export function askFirst({ title, text, verb, isHarmless }, action) {
  const form = new Form();
  const submit = async () => {
    await action();
    closeDialog();
  };
  const props = isHarmless ? { autofocus: true } : { class: "danger" };
  openDialog(() => ({ title, body: form.view(submit, h("p", text), dialogButtons(verb, props)) }));
}
