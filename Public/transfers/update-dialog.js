// Asks whether items that were sent before update their earlier copies, or go as new ones.

import { button } from "../interface/controls.js";
import { closeDialog, openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { t } from "../language/translate.js";
import { describeNames } from "./labels.js";

/** @typedef {"update" | "copy" | "cancel"} UpdateChoice */

/**
 * Questions are chained on this promise, since opening a dialog would cancel the one before.
 * @type {Promise<UpdateChoice>}
 */
let lastAnswer = Promise.resolve("cancel");

/** @param {string[]} names */
export function askAboutUpdate(names) {
  lastAnswer = lastAnswer.then(() => new Promise((resolve) => openUpdateDialog(names, resolve)));
  return lastAnswer;
}

/**
 * @param {string[]} names
 * @param {(choice: UpdateChoice) => void} onAnswer
 */
function openUpdateDialog(names, onAnswer) {
  const count = names.length;
  /** @type {UpdateChoice} */
  let answer = "cancel";
  /** @param {UpdateChoice} choice */
  const choose = (choice) => () => {
    answer = choice;
    closeDialog();
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    // The Enter that sent the files may still be held down.
    if (event.key === "Enter" && event.repeat) event.preventDefault();
  };
  const content = () => ({
    title: t("update.title", { count }),
    body: [
      h(
        "div.stack",
        { id: "update-text" },
        h("p", t("update.sentBefore", { names: describeNames(names) })),
        h("p.hint", t("update.explanation")),
      ),
      h(
        "div.buttons.end",
        button(t("common.cancel"), closeDialog, { class: "ghost" }),
        button(t("update.sendCopy", { count }), choose("copy")),
        button(t("update.submit"), choose("update"), { class: "primary", autofocus: true }),
      ),
    ],
    props: { class: "update-dialog", "aria-describedby": "update-text", onkeydown },
  });
  openDialog(content, () => onAnswer(answer));
}
