import { request } from "../gateway/api.js";
import { changed, state } from "../state/store.js";

/** @param {Partial<Omit<Self, "relay">> & {relay?: string | null}} change */
export async function changeSettings(change) {
  const before = state.self;
  /** @type {Self} */
  const after = await request("PATCH", "self", change);
  // If the feed has spoken meanwhile, it is at least as recent as this answer, or soon will be.
  if (state.self === before) state.self = after;
  changed();
}
