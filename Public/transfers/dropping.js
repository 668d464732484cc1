import { Problem } from "../gateway/api.js";
import { askFirst, closeDialog } from "../interface/dialog.js";
import { t } from "../language/translate.js";
import { parcelsIn } from "./parcels.js";
import { describeParcels } from "./uploads.js";

/** @typedef {import("./parcels.js").Parcel} Parcel */

/** @param {DataTransfer | null} data */
const holdsFiles = (data) => data?.types.includes("Files") ?? false;

/** Left alone, a browser answers a drop that misses its target by leaving the page for the file. */
export function refuseStrayDrops() {
  /** @param {DragEvent} event */
  const refuse = (event) => {
    if (event.defaultPrevented || !event.dataTransfer || !holdsFiles(event.dataTransfer)) return;
    event.preventDefault();
    event.dataTransfer.dropEffect = "none";
  };
  addEventListener("dragover", refuse);
  addEventListener("drop", refuse);
}

/**
 * The props that let files and folders be dropped on an element, or pasted while it has the focus.
 * @param {string} name who will get them
 * @param {(parcels: Parcel[]) => unknown} send
 * @returns {import("../interface/dom.js").Props}
 */
export function dropTarget(name, send) {
  /**
   * @param {Event} event
   * @param {boolean} isOver
   */
  const highlight = ({ currentTarget }, isOver) =>
    /** @type {HTMLElement} */ (currentTarget).toggleAttribute("data-dropping", isOver);
  return {
    "data-drop-hint": t("send.drop", { name }),
    ondragover: (/** @type {DragEvent} */ event) => {
      if (!holdsFiles(event.dataTransfer)) return;
      event.preventDefault();
      highlight(event, true);
    },
    ondragleave: (/** @type {DragEvent} */ event) => void highlight(event, false),
    ondrop: async (/** @type {DragEvent} */ event) => {
      highlight(event, false);
      const parcels = await take(event, event.dataTransfer);
      if (parcels.length === 0) return;
      closeDialog();
      await send(parcels);
    },
    onpaste: async (/** @type {ClipboardEvent} */ event) => {
      // Office programs put a picture of copied text beside the text.
      if (["text/html", "text/plain"].every((type) => event.clipboardData?.getData(type))) return;
      const parcels = await take(event, event.clipboardData);
      if (parcels.length === 0) return;
      // Nobody sees what a clipboard holds until it is pasted, so a paste asks first.
      const question = { title: t("send.title", { name }), text: describeParcels(parcels) };
      askFirst({ ...question, verb: t("send.submit"), isHarmless: true }, () => void send(parcels));
    },
  };
}

/**
 * @param {Event} event
 * @param {DataTransfer | null} data
 */
async function take(event, data) {
  if (!data || !holdsFiles(data)) return [];
  event.preventDefault();
  try {
    return await parcelsIn(data);
  } catch {
    throw new Problem(0, { code: "unreadable_drop", detail: t("problem.unreadable") });
  }
}
