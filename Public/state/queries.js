// Questions that several pages ask of the store.

import { get, ignoreAbsence } from "../gateway/api.js";
import { visible } from "../interface/text.js";
import { formatList } from "../language/formats.js";
import { t } from "../language/translate.js";
import { changed, state } from "./store.js";

/** This gateway. Pages are only drawn once it is known. */
export const me = () => /** @type {Self} */ (state.self);

/** @param {string} id */
export const shortId = (id) => id.slice(0, 8);

/**
 * A peer's name, safe to show. One that only history mentions is looked up.
 * @param {string} id
 */
export function nameOf(id) {
  if (id === me().id) return visible(me().name);
  if (!state.names.has(id)) {
    state.names.set(id, shortId(id));
    learnName(id);
  }
  return visible(state.names.get(id) ?? "");
}

/**
 * Resolves once `nameOf` has the peer's name, or it is clear that there is none to be had.
 * @param {string} id
 */
export function learnName(id) {
  return lookUpName(id).catch(ignoreAbsence);
}

/** @param {string} id */
async function lookUpName(id) {
  /** @type {Peer} */
  const peer = await get(`peers/${id}`);
  state.names.set(id, peer.name);
  changed();
}

/** @param {Session} session */
export function titleOf(session) {
  if (session.name) return visible(session.name);
  const names = session.members.slice(0, 4).map((member) => nameOf(member.id));
  return formatList(names) || t(session.kind === "group" ? "chat.group" : "chat.untitled");
}

const openSessions = () =>
  [...state.sessions.values()].filter((session) => session.state === "open");

/** @param {string} peerId */
export const pairWith = (peerId) =>
  openSessions().find(({ kind, members }) => kind === "pair" && members[0]?.id === peerId);

/** The peers that `GET /peers` would list now. */
export function listedPeers() {
  const members = new Set(openSessions().flatMap(({ members }) => members.map(({ id }) => id)));
  return [...state.peers.values()].filter(
    (peer) => peer.found || peer.trusted || peer.blocked || members.has(peer.id),
  );
}

/** @param {Peer} peer */
export const isInReach = (peer) => !peer.blocked && (peer.found || peer.state === "connected");

/** @param {Direction} direction */
export const pendingInvitations = (direction) =>
  [...state.invitations.values()].filter((invitation) => invitation.direction === direction);

/** @param {Transfer | Stream} item */
export const isUnderWay = (item) =>
  ["queued", "running", "paused", "waiting", "open"].includes(item.state);

/**
 * When a message passed this gateway. A peer's clock never decides anything.
 * @param {Message} message
 */
export const timeOf = (message) => Date.parse(message.receivedAt ?? message.sentAt);
