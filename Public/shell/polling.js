// Round-trip times and diagnostics have no events, so the pages that show them ask now and then.

import { get, getAll, ignoreAbsence } from "../gateway/api.js";
import { onEvent, onSnapshot } from "../state/events.js";
import { route } from "../state/route.js";
import { changed, state } from "../state/store.js";

let isPolling = false;

export function pollWhileShown() {
  setInterval(poll, 4000);
  addEventListener("hashchange", poll);
  onSnapshot(() => setTimeout(poll));
  onEvent(({ subject }) => subject === "self" && poll());
}

async function poll() {
  const isShown = !document.hidden && ["nearby", "settings"].includes(route.page);
  if (isPolling || !isShown || state.connection !== "live") return;
  isPolling = true;
  try {
    state.diagnostics = await get("diagnostics");
    if (route.page === "nearby") await readRoundTrips();
  } catch (error) {
    ignoreAbsence(error);
  } finally {
    isPolling = false;
    changed();
  }
}

async function readRoundTrips() {
  /** @type {Peer[]} */
  const peers = await getAll("peers");
  for (const { id, rttMs } of peers) {
    const known = state.peers.get(id);
    // The feed may be ahead of this answer in everything else.
    if (known && known.rttMs !== rttMs) state.peers.set(id, { ...known, rttMs });
  }
}
