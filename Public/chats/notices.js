// What happened to a chat's members, said in the chat. The gateway stores only how a session
// ended, so comings and goings are those that this tab has seen.

import { gatewayNow } from "../gateway/api.js";
import { t } from "../language/translate.js";
import { onEvent } from "../state/events.js";
import { me, nameOf } from "../state/queries.js";
import { state } from "../state/store.js";

/** @typedef {{id: string, time: number, peer: string, what: "joined" | "left" | "dropped" | "back"}} Notice */

const keptForEachChat = 50;

/** @type {Map<string, Notice[]>} */
const notices = new Map();
let noticed = 0;

/** @param {string} session */
export const noticesIn = (session) => notices.get(session) ?? [];

/** @param {Notice} notice */
export const describeNotice = ({ what, peer }) => t(`notice.${what}`, { name: nameOf(peer) });

/** @param {Session} session one that has ended */
export function describeEnding({ kind, endedBy, endReason }) {
  if (endedBy === me().id) return t(kind === "pair" ? "ending.youEnded" : "ending.youLeft");
  if (!endedBy) return t("ending.ended");
  return t(endReason === "lost" ? "ending.lost" : "ending.theyEnded", { name: nameOf(endedBy) });
}

export function followMembers() {
  onEvent(({ subject, change, data }) => {
    if (subject !== "session") return;
    if (change === "deleted") notices.delete(data.id);
    const before = state.sessions.get(data.id);
    if (before?.state === "open" && data.state === "open") compare(before, data);
  });
}

/**
 * @param {Session} before
 * @param {Session} after
 */
function compare(before, after) {
  const earlier = new Map(before.members.map((member) => [member.id, member.state]));
  for (const { id, state: now } of after.members) {
    const was = earlier.get(id);
    const hadDropped = noticesIn(after.id).findLast(({ peer }) => peer === id)?.what === "dropped";
    if (!was) add(after.id, id, "joined");
    else if (was === "connected" && now !== "connected") add(after.id, id, "dropped");
    else if (hadDropped && now === "connected") add(after.id, id, "back");
    earlier.delete(id);
  }
  for (const id of earlier.keys()) add(after.id, id, "left");
}

/**
 * @param {string} session
 * @param {string} peer
 * @param {Notice["what"]} what
 */
function add(session, peer, what) {
  noticed += 1;
  const notice = { id: `notice-${noticed}`, time: gatewayNow(), peer, what };
  notices.set(session, [...noticesIn(session), notice].slice(-keptForEachChat));
}
