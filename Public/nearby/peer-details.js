import { request } from "../gateway/api.js";
import { avatar } from "../interface/avatar.js";
import { copyable } from "../interface/clipboard.js";
import { button, facts, field, toggle } from "../interface/controls.js";
import { askFirst, closeDialog, openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { Form, submitButton } from "../interface/form.js";
import { openChat, startChat } from "../invitations/inviting.js";
import { formatMoment } from "../language/formats.js";
import { explain, t } from "../language/translate.js";
import { nameOf, pairWith } from "../state/queries.js";
import { state } from "../state/store.js";
import { pickFiles } from "../transfers/parcels.js";
import { sendToPeer } from "../transfers/uploads.js";
import { canSendTo, changePeer, infoChips, peerDropTarget, statusLine } from "./peer-card.js";

/** @param {string} id */
export function openPeerDetails(id) {
  const invitation = invitationForm(id);
  openDialog(() => {
    const peer = state.peers.get(id);
    if (!peer) return null;
    const lastSeen = !peer.found && peer.lastSeen && formatMoment(Date.parse(peer.lastSeen));
    const body = [
      h("div.who.large", avatar(id), h("div.stack", statusLine(peer), infoChips(peer.info))),
      peer.error && h("p.caution", explain(peer.error)),
      facts([
        [t("peer.id"), copyable(id)],
        [t("peer.lastSeen"), lastSeen],
      ]),
      !peer.blocked && !pairWith(id) && invitation(),
      canSendTo(peer) && sendButtons(id),
      h("hr"),
      !peer.blocked &&
        toggle(
          t("peer.trusted"),
          peer.trusted,
          (trusted) => changePeer(id, { trusted }),
          t("peer.trustHint"),
        ),
      h(
        "div.buttons",
        peer.blocked
          ? button(t("peer.unblock"), () => changePeer(id, { blocked: false }))
          : button(t("peer.block"), () => block(id), { icon: "block", class: "wary" }),
        button(t("peer.forget"), () => forget(id), { icon: "erase", class: "wary" }),
      ),
    ];
    return { title: nameOf(id), body, props: peerDropTarget(peer) };
  });
}

/** @param {string} id */
function invitationForm(id) {
  const form = new Form();
  let note = "";
  const submit = () => {
    closeDialog();
    // Not awaited: the form has gone by the time of the answer, so a refusal becomes a toast.
    startChat(id, note.trim() || undefined);
  };
  /** @param {string} value */
  const setNote = (value) => {
    note = value;
  };
  return () =>
    form.view(
      submit,
      h("div.inline", field(t("peer.note"), note, setNote), submitButton(t("peer.invite"))),
    );
}

/** @param {string} id */
function sendButtons(id) {
  const pair = pairWith(id);
  /** @param {"files" | "folder"} kind */
  const pick = async (kind) => {
    const parcels = await pickFiles(kind);
    closeDialog();
    await sendToPeer(id, parcels);
  };
  /** @param {string} session */
  const open = (session) => {
    closeDialog();
    openChat(session);
  };
  return h(
    "div.buttons",
    pair && button(t("peer.openChat"), () => open(pair.id), { icon: "chats", class: "primary" }),
    button(t("send.files"), () => pick("files"), { icon: "attach" }),
    button(t("send.folder"), () => pick("folder"), { icon: "folder" }),
  );
}

/** @param {string} id */
const block = (id) =>
  askFirst(
    {
      title: t("peer.blockTitle", { name: nameOf(id) }),
      text: t("peer.blockText"),
      verb: t("peer.block"),
    },
    () => changePeer(id, { blocked: true }),
  );

/** @param {string} id */
const forget = (id) =>
  askFirst(
    {
      title: t("peer.forgetTitle", { name: nameOf(id) }),
      text: t("peer.forgetText"),
      verb: t("peer.forget"),
    },
    () => request("DELETE", `peers/${id}`),
  );
