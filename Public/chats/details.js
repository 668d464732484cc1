// Who is in a chat, and the ways out of it.

import { request } from "../gateway/api.js";
import { avatar } from "../interface/avatar.js";
import { copyable } from "../interface/clipboard.js";
import { button, facts, iconButton } from "../interface/controls.js";
import { askFirst, openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { dotted } from "../language/formats.js";
import { t } from "../language/translate.js";
import { openPeerDetails } from "../nearby/peer-details.js";
import { nameOf, titleOf } from "../state/queries.js";
import { go } from "../state/route.js";
import { state } from "../state/store.js";
import { openInviteToGroup } from "./groups.js";

/** @param {Member} member */
export const memberStatus = ({ state: link, route }) =>
  h(
    "p.status",
    { class: `${link} ${route ?? ""}` },
    link === "connected"
      ? dotted([t("peer.connected"), route && t(`route.${route}`)])
      : t("peer.away"),
  );

/** @param {string} id */
export function openChatDetails(id) {
  openDialog(() => {
    const session = state.sessions.get(id);
    if (!session) return null;
    const isOpen = session.state === "open";
    const members = session.members.map((member) => memberRow(member, isOpen));
    const body = [
      members.length > 0 && h("ul.members", { "aria-label": t("chat.members") }, members),
      isOpen &&
        session.kind === "group" &&
        button(t("group.invite"), () => openInviteToGroup(id), { icon: "plus" }),
      facts([[t("chat.id"), copyable(id)]]),
      h("hr"),
      h(
        "div.buttons",
        isOpen &&
          button(t(`leave.${session.kind}`), () => leave(session), {
            icon: "leave",
            class: "wary",
          }),
        button(t("erase.verb"), () => erase(session), { icon: "erase", class: "wary" }),
      ),
    ];
    return { title: titleOf(session), body };
  });
}

/**
 * @param {Member} member
 * @param {boolean} isOpen
 */
function memberRow(member, isOpen) {
  const { id } = member;
  const name = nameOf(id);
  return h(
    "li.who",
    { key: id },
    avatar(id),
    h("div.stack", h("strong.clip", name), isOpen && memberStatus(member)),
    state.peers.has(id) &&
      iconButton("more", t("peer.details", { name }), () => openPeerDetails(id)),
  );
}

/** @param {Session} session */
const leave = ({ id, kind }) =>
  askFirst(
    { title: t(`leave.${kind}`), text: t(`leave.${kind}Text`), verb: t(`leave.${kind}`) },
    () => request("POST", `sessions/${id}/leave`),
  );

/** @param {Session} session */
export const erase = ({ id }) =>
  askFirst({ title: t("erase.verb"), text: t("erase.text"), verb: t("erase.verb") }, async () => {
    await request("DELETE", `sessions/${id}`);
    go("chats");
  });
