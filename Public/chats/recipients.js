// Writing to only some of a group.

import { closeDialog, dialogButtons, openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { Form } from "../interface/form.js";
import { t } from "../language/translate.js";
import { save, saved } from "../state/saved.js";
import { state } from "../state/store.js";
import { peerPicker } from "./peer-picker.js";

/**
 * When all who were chosen have left, the choice stands and sending is refused: what was meant
 * for them must not go to everyone instead.
 * @param {Session} session
 * @returns {string[]} none means everyone
 */
export function chosenRecipients({ id, members }) {
  const chosen = saved(`to.${id}`, /** @type {string[]} */ ([]));
  const present = chosen.filter((peer) => members.some((member) => member.id === peer));
  return present.length > 0 ? present : chosen;
}

/** @param {string} id */
export function openRecipients(id) {
  const members = () => state.sessions.get(id)?.members.map((member) => member.id) ?? [];
  const chosen = new Set(saved(`to.${id}`, members()));
  const form = new Form();
  const ticked = () => members().filter((peer) => chosen.has(peer));
  const submit = () => {
    save(`to.${id}`, ticked().length === members().length ? null : ticked());
    closeDialog();
  };
  openDialog(() => ({
    title: t("recipients.title"),
    body: form.view(
      submit,
      h("p.hint", t("recipients.text")),
      peerPicker(t("chat.members"), members(), chosen),
      dialogButtons(t("common.done"), { disabled: ticked().length === 0 }),
    ),
  }));
}
