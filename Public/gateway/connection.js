import { applyEvent, replaceAll } from "../state/events.js";
import { changed, state } from "../state/store.js";
import { credentials, get, getAll, Problem } from "./api.js";
import { Feed } from "./feed.js";
import { setToken, token } from "./token.js";

/** The feed's epoch in which the lists were read. */
let epoch = -1;
/**
 * Events that came while the lists were being read. Each holds a whole object, so applying them
 * afterwards, in order, ends at the latest state.
 * @type {GatewayEvent[] | null}
 */
let held = null;

let join = joinSharedFeed() ?? joinOwnFeed();

/** Starts the feed, or tries again at once with the current token. */
export const connect = () => join(credentials());

// A page that comes back from the browser's cache has missed events.
addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  epoch = -1;
  connect();
});

/** @typedef {(credentials: Record<string, string>) => void} Join */

/** @returns {Join | null} */
function joinSharedFeed() {
  if (typeof SharedWorker === "undefined") return null;
  const worker = new SharedWorker(new URL("feed-worker.js", import.meta.url), { type: "module" });
  const channel = new BroadcastChannel("earshot-feed");
  channel.onmessage = ({ data }) => take(data);
  worker.onerror = () => {
    channel.close();
    join = joinOwnFeed();
    connect();
  };
  return (headers) => worker.port.postMessage(headers);
}

/** @returns {Join} */
function joinOwnFeed() {
  const feed = new Feed(take);
  return (headers) => feed.join(headers);
}

/** @param {FeedReport} report */
function take(report) {
  if (report.status === "locked") return lock();
  if (report.status === "live" && report.epoch !== epoch) {
    epoch = report.epoch;
    readLists();
  }
  if (held) held.push(...report.events);
  else if (state.self) report.events.forEach(applyEvent);
  if (report.status !== "live" || !held) state.connection = report.status;
  changed();
}

function lock() {
  epoch = -1;
  state.connection = "locked";
  if (token()) {
    // The token may be left from another gateway on this port, and this one may need none.
    state.tokenRefused = true;
    setToken(null);
    connect();
  }
  changed();
}

async function readLists() {
  /** @type {GatewayEvent[]} */
  const events = [];
  held = events;
  try {
    const snapshot = await readSnapshot();
    if (held !== events) return;
    replaceAll(snapshot);
    events.forEach(applyEvent);
    state.connection = "live";
    state.tokenRefused = false;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (held !== events) return;
    if (error.status === 401) return lock();
    epoch = -1;
    state.connection = "away";
    setTimeout(connect, 2000);
  } finally {
    if (held === events) held = null;
    changed();
  }
}

/** @returns {Promise<import("../state/events.js").Snapshot>} */
async function readSnapshot() {
  /** @type {Self} */
  const self = await get("self");
  /** @type {Peer[]} */
  const peers = await getAll("peers");
  /** @type {Invitation[]} */
  const invitations = await getAll("invitations", { state: "pending" });
  /** @type {Session[]} */
  const sessions = await getAll("sessions");
  /** @type {Page<Stream>} */
  const streams = await get("streams", { before: "end", limit: 1000 });
  /** @type {Page<Transfer>} */
  const latest = await get("transfers", { before: "end", limit: 1000 });
  // A transfer can wait for days, so unfinished ones may be older than the latest page.
  /** @type {Transfer[]} */
  let transfers = latest.items;
  for (const state of latest.more ? ["queued", "running", "paused"] : []) {
    /** @type {Transfer[]} */
    const unfinished = await getAll("transfers", { state });
    transfers = [...unfinished, ...transfers];
  }
  return {
    self,
    peers,
    invitations,
    sessions,
    transfers,
    olderTransfersBefore: latest.more ? latest.items[0].id : null,
    streams: streams.items,
  };
}
