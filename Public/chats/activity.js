// The latest thing in each chat, and how much of it this browser has not shown yet.

import { get, ignoreAbsence } from "../gateway/api.js";
import { visible, visibleProse } from "../interface/text.js";
import { formatSize } from "../language/formats.js";
import { t } from "../language/translate.js";
import { onEvent, onSnapshot } from "../state/events.js";
import { me, timeOf } from "../state/queries.js";
import { save, saved } from "../state/saved.js";
import { changed, state, trim } from "../state/store.js";

/** Beyond this a count reads "99+". */
const countedAtMost = 100;

/**
 * What has been answered counts as read, so that another browser does not start with old news.
 * @type {Map<string, {latest: Message, answeredAt: number, arrivals: Map<string, number>}>}
 */
const recent = new Map();

/** @typedef {{time: number, unread: number, latest: Message | Transfer | null}} Activity */

export function followActivity() {
  onSnapshot(() => void readRecent().catch(ignoreAbsence));
  onEvent(({ subject, change, data }) => {
    if (subject === "message" && change !== "updated") note(data);
    if (subject === "session" && change === "deleted") {
      recent.delete(data.id);
      for (const kind of ["read", "draft", "to"]) save(`${kind}.${data.id}`, null);
    }
  });
}

/** @returns {Map<string, Activity>} by session */
export function activities() {
  /** @type {Map<string, Activity>} */
  const all = new Map();
  for (const { id, createdAt } of state.sessions.values()) {
    const { latest = null, arrivals } = recent.get(id) ?? {};
    const unread = [...(arrivals?.values() ?? [])].filter((time) => time > readUpTo(id)).length;
    all.set(id, { time: latest ? timeOf(latest) : Date.parse(createdAt), unread, latest });
  }
  for (const transfer of state.transfers.values()) {
    const activity = all.get(transfer.session);
    if (!activity) continue;
    const time = Date.parse(transfer.createdAt);
    if (time >= activity.time) Object.assign(activity, { time, latest: transfer });
    if (transfer.direction === "incoming" && time > readUpTo(transfer.session))
      activity.unread += 1;
  }
  return all;
}

export const totalUnread = () =>
  [...activities().values()].reduce((sum, { unread }) => sum + unread, 0);

/** @param {string} session */
export function markRead(session) {
  const activity = activities().get(session);
  if (!activity?.unread) return;
  save(`read.${session}`, activity.time);
  changed();
}

/**
 * One line that stands for a message or a transfer.
 * @param {Message | Transfer} item
 */
export function previewOf(item) {
  if ("name" in item) return visible(item.name);
  if (item.text !== null) return visibleProse(item.text.slice(0, 200));
  const bytes = Math.floor(((item.data ?? "").replace(/=+$/, "").length * 3) / 4);
  return t("message.binary", { size: formatSize(bytes) });
}

/** @param {string} session */
const readUpTo = (session) =>
  Math.max(saved(`read.${session}`, 0), recent.get(session)?.answeredAt ?? 0);

/** @param {Message} message */
function note(message) {
  const entry = recent.get(message.session) ?? {
    latest: message,
    answeredAt: 0,
    arrivals: new Map(),
  };
  recent.set(message.session, entry);
  if (timeOf(message) >= timeOf(entry.latest)) entry.latest = message;
  if (message.from === me().id) entry.answeredAt = Math.max(entry.answeredAt, timeOf(message));
  else entry.arrivals.set(message.id, timeOf(message));
  trim(entry.arrivals, countedAtMost);
}

/** One chat at a time, newest first, so that the page's own requests never wait behind these. */
async function readRecent() {
  for (const id of [...state.sessions.keys()].reverse()) {
    if (!state.sessions.has(id)) continue;
    /** @type {Page<Message>} */
    let page = await get(`sessions/${id}/messages`, { before: "end", limit: 1 });
    if (page.more && timeOf(page.items[0]) > readUpTo(id)) {
      page = await get(`sessions/${id}/messages`, { before: "end", limit: countedAtMost });
    }
    page.items.forEach(note);
    changed();
  }
}
