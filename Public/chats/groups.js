// Making a group, and inviting into it.

import { request } from "../gateway/api.js";
import { field } from "../interface/controls.js";
import { closeDialog, dialogButtons, openDialog } from "../interface/dialog.js";
import { Form } from "../interface/form.js";
import { invite, openChat } from "../invitations/inviting.js";
import { t } from "../language/translate.js";
import { isInReach, listedPeers } from "../state/queries.js";
import { adopt, state } from "../state/store.js";
import { peerPicker } from "./peer-picker.js";

export function openNewGroup() {
  const form = new Form();
  /** @type {Set<string>} */
  const chosen = new Set();
  let name = "";
  /** @param {string} value */
  const setName = (value) => {
    name = value;
  };
  const submit = async () => {
    /** @type {Session} */
    const session = await request("POST", "sessions", name.trim() ? { name: name.trim() } : {});
    adopt(state.sessions, session);
    inviteAll(chosen, session.id);
    openChat(session.id);
  };
  openDialog(() => ({
    title: t("group.new"),
    body: form.view(
      submit,
      field(t("group.name"), name, setName, { autofocus: true }),
      peerPicker(t("group.whom"), candidates([]), chosen),
      dialogButtons(t("group.create")),
    ),
  }));
}

/** @param {string} id */
export function openInviteToGroup(id) {
  const form = new Form();
  /** @type {Set<string>} */
  const chosen = new Set();
  openDialog(() => ({
    title: t("group.invite"),
    body: form.view(
      () => inviteAll(chosen, id),
      peerPicker(t("group.whom"), candidates(state.sessions.get(id)?.members ?? []), chosen),
      dialogButtons(t("peer.invite"), { disabled: chosen.size === 0 }),
    ),
  }));
}

/** @param {Member[]} members */
const candidates = (members) =>
  listedPeers()
    .filter((peer) => isInReach(peer) && !members.some(({ id }) => id === peer.id))
    .map(({ id }) => id);

/**
 * Each invitation stands alone: one that is refused says so in a toast, and the others go on.
 * @param {Set<string>} peers
 * @param {string} session
 */
function inviteAll(peers, session) {
  closeDialog();
  for (const peer of peers) invite(peer, { session });
}
