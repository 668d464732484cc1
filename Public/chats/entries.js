import { me, timeOf } from "../state/queries.js";
import { state } from "../state/store.js";
import { noticesIn } from "./notices.js";

/**
 * One row of a conversation.
 * @typedef {{key: string, time: number, author: string | null} & (
 *   | {message: Message}
 *   | {transfer: Transfer}
 *   | {notice: import("./notices.js").Notice}
 * )} Entry
 */

/**
 * The messages in their own order, with the transfers and notices of that stretch of time between.
 * @param {string} session
 * @param {import("./history.js").MessageHistory} history
 */
export function entriesOf(session, { messages, hasOlder, hasNewer }) {
  const from = hasOlder ? timeOf(messages[0]) : Number.NEGATIVE_INFINITY;
  const until = hasNewer ? timeOf(messages[messages.length - 1]) : Number.POSITIVE_INFINITY;
  const others = [...transfersIn(session), ...noticesIn(session).map(noticeEntry)]
    .filter(({ time }) => time >= from && time <= until)
    .sort((a, b) => a.time - b.time);
  /** @type {Entry[]} */
  const entries = [];
  let next = 0;
  for (const message of messages) {
    const time = timeOf(message);
    for (; next < others.length && others[next].time < time; next += 1) entries.push(others[next]);
    entries.push({ key: message.id, time, author: message.from, message });
  }
  return entries.concat(others.slice(next));
}

/**
 * @param {string} session
 * @returns {Entry[]}
 */
const transfersIn = (session) =>
  [...state.transfers.values()]
    .filter((transfer) => transfer.session === session)
    .map((transfer) => ({
      key: transfer.id,
      time: Date.parse(transfer.createdAt),
      author: transfer.direction === "incoming" ? transfer.peer : me().id,
      transfer,
    }));

/**
 * @param {import("./notices.js").Notice} notice
 * @returns {Entry}
 */
const noticeEntry = (notice) => ({ key: notice.id, time: notice.time, author: null, notice });
