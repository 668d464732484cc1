// Finds which of the items to be sent have been delivered in a chat before.

import { get, Problem } from "../gateway/api.js";
import { isGateway, partnerIn } from "../state/queries.js";
import { state } from "../state/store.js";

/** @typedef {import("./send-items.js").SendItem} SendItem */

/** Up to this many names get a search each. More share one listing of the chat's transfers. */
const maxSearches = 4;
const pageLimit = 1000;
const maxPages = 10;
/** The items wait for the lookup, so a slow one is abandoned. */
const timeoutMs = 5000;

/**
 * The items that could update an earlier copy. It is none if the lookup fails.
 * @param {string} sessionId
 * @param {SendItem[]} items
 * @param {string[]} to everyone, if empty
 * @returns {Promise<SendItem[]>}
 */
export async function findSentBefore(sessionId, items, to) {
  const session = state.sessions.get(sessionId);
  // Only gateways take updates, and only they join groups.
  if (!session || (session.kind === "pair" && !isGateway(partnerIn(session)))) return [];
  const recipients = to.length > 0 ? to : session.members.map(({ id }) => id);
  const candidates = withDistinctNames(items);
  const searches = candidates.length > maxSearches ? [""] : candidates.map(({ name }) => name);
  /** @type {Promise<Transfer[][]>} */
  const timeout = new Promise((resolve) => setTimeout(resolve, timeoutMs, []));
  const lookup = Promise.all(searches.map((text) => listCompleted(sessionId, text)));
  const delivered = new Set(
    (await Promise.race([lookup, timeout]))
      .flat()
      .filter(({ direction, peer }) => direction === "outgoing" && recipients.includes(peer))
      .map(({ kind, name }) => `${kind}/${name}`),
  );
  return candidates.filter((item) =>
    delivered.has(`${"file" in item ? "file" : "folder"}/${item.name}`),
  );
}

/**
 * Leaves out items whose name does not identify them: the browser made it up, or several have it,
 * which as updates would replace each other.
 * @param {SendItem[]} items
 */
const withDistinctNames = (items) =>
  [...Map.groupBy(items, ({ name }) => name).values()]
    .filter((sameName) => sameName.length === 1)
    .flat()
    .filter((item) => !("file" in item && item.isUnnamed));

/**
 * A session's latest completed transfers, or those that were listed before a request failed.
 * @param {string} session
 * @param {string} text what their names hold
 */
async function listCompleted(session, text) {
  const query = { session, state: "completed", limit: pageLimit, ...(text && { q: text }) };
  /** @type {Transfer[]} */
  const transfers = [];
  try {
    for (let pages = 0, before = "end"; pages < maxPages; pages += 1) {
      /** @type {Paginated<Transfer>} */
      const { items, more } = await get("transfers", { ...query, before });
      transfers.push(...items);
      if (!more) break;
      before = items[0].id;
    }
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
  return transfers;
}
