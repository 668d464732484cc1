import { Problem } from "../gateway/api.js";
import { closeDialog, confirmAction } from "../interface/dialog.js";
import { t } from "../language/translate.js";
import { readSendItems } from "./send-items.js";
import { describeItems } from "./uploads.js";

/** @typedef {import("./send-items.js").SendItem} SendItem */

/** @param {DataTransfer | null} data */
const hasFiles = (data) => data?.types.includes("Files") ?? false;

/** By default, a browser navigates to a file that is dropped outside any drop target. */
export function blockDropsOutsideTargets() {
  /** @param {DragEvent} event */
  const block = (event) => {
    if (event.defaultPrevented || !event.dataTransfer || !hasFiles(event.dataTransfer)) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = "none";
  };
  addEventListener("dragenter", block);
  addEventListener("dragover", block);
  addEventListener("drop", block);
}

/**
 * The props that send the files and folders which are dropped or pasted on an element.
 * @param {string} name the recipient, shown in the drop hint and the paste confirmation
 * @param {(items: SendItem[]) => unknown} send
 */
export const sendTarget = (name, send) =>
  // The user cannot see what the clipboard holds, so pasted files need confirmation.
  dropTarget(t("send.drop", { name }), send, (items) => {
    const confirmation = { title: t("send.title", { name }), text: describeItems(items) };
    confirmAction(
      { ...confirmation, confirmLabel: t("send.submit"), isSafe: true },
      () => void send(items),
    );
  });

/**
 * The props that let files and folders be dropped on an element, or pasted while it has the focus.
 * @param {string} hint shown during the drag
 * @param {(items: SendItem[]) => unknown} onDrop
 * @param {(items: SendItem[]) => unknown} [onPaste]
 * @returns {import("../interface/dom.js").Props}
 */
export function dropTarget(hint, onDrop, onPaste = onDrop) {
  /**
   * @param {Event} event
   * @param {boolean} isOver
   */
  const highlight = ({ currentTarget }, isOver) =>
    /** @type {HTMLElement} */ (currentTarget).toggleAttribute("data-dropping", isOver);
  /** @param {DragEvent} event */
  const allowDrop = (event) => {
    if (!hasFiles(event.dataTransfer)) return;
    event.preventDefault();
    highlight(event, true);
  };
  return {
    "data-drop-hint": hint,
    // The last event before a drop is `dragenter` if the element under the pointer has just changed.
    ondragenter: allowDrop,
    ondragover: allowDrop,
    ondragleave: (/** @type {DragEvent} */ event) => void highlight(event, false),
    ondrop: async (/** @type {DragEvent} */ event) => {
      highlight(event, false);
      const items = await itemsFromEvent(event, event.dataTransfer);
      if (items.length === 0) return;
      closeDialog();
      await onDrop(items);
    },
    onpaste: async (/** @type {ClipboardEvent} */ event) => {
      // Office programs add an image of copied text to the clipboard. Paste that as text.
      if (["text/html", "text/plain"].every((type) => event.clipboardData?.getData(type))) return;
      const items = await itemsFromEvent(event, event.clipboardData);
      if (items.length > 0) onPaste(items);
    },
  };
}

/**
 * @param {Event} event
 * @param {DataTransfer | null} data
 */
async function itemsFromEvent(event, data) {
  if (!data || !hasFiles(data)) return [];
  event.preventDefault();
  try {
    return await readSendItems(data, event.type === "paste");
  } catch {
    throw new Problem(0, { code: "unreadable_drop", detail: t("problem.unreadable") });
  }
}
