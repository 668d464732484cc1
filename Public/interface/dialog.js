// Modal dialogs. At most one is open, and only a user's action opens one.

import { t } from "../language/translate.js";
import { renderNow, scheduleRender } from "../state/store.js";
import { button, iconButton } from "./controls.js";
import { h } from "./dom.js";
import { Form, submitButton } from "./form.js";

/** @typedef {{title: string, body: import("./dom.js").Child, props?: import("./dom.js").Props}} DialogContent */

/** @type {{key: string, content: () => DialogContent | null, onClose?: () => void, element?: HTMLDialogElement} | null} */
let current = null;
let openedCount = 0;

/**
 * @param {() => DialogContent | null} content called on each render; returning null closes the dialog
 * @param {() => void} [onClose] called however it closes, also when another dialog replaces it
 */
export function openDialog(content, onClose) {
  closeDialog();
  openedCount += 1;
  current = { key: `dialog-${openedCount}`, content, onClose };
  renderNow();
}

export function closeDialog() {
  // `close()` restores the previous focus, which removing the element would not.
  current?.element?.close();
  current?.onClose?.();
  current = null;
  scheduleRender();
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
 * Opens a confirmation dialog, and runs `action` if the user confirms. The confirm button is red,
 * unless `isSafe`, which gives it the focus instead.
 * @param {{title: string, text: string, confirmLabel: string, isSafe?: boolean}} options
 * @param {() => unknown} action
 */
export function confirmAction({ title, text, confirmLabel, isSafe }, action) {
  const form = new Form();
  const submit = async () => {
    await action();
    closeDialog();
  };
  const props = isSafe ? { autofocus: true } : { class: "danger" };
  openDialog(() => ({
    title,
    body: form.view(submit, h("p", text), dialogButtons(confirmLabel, props)),
  }));
}
