// The address after the # names the page, so that reload and Back work with static files.

import { changed } from "./store.js";

/** `#/chats/ID?q=word` is page `chats`, with that `id` and `query`. */
export const route = { page: "", id: "", query: new URLSearchParams() };

export function followAddress() {
  addEventListener("hashchange", readAddress);
  readAddress();
}

/** @param {string} path such as `chats/ID` */
export function go(path) {
  location.hash = `/${path}`;
  readAddress();
}

/**
 * Changes the query without a new step for Back, as typing in a search field must.
 * @param {Record<string, string>} query
 */
export function setQuery(query) {
  const search = `${new URLSearchParams(query)}`;
  history.replaceState(null, "", (location.hash.split("?")[0] || "#/") + (search && `?${search}`));
  readAddress();
}

function readAddress() {
  const [, page, id, search] = /^#\/([a-z]*)\/?(\w*)\??(.*)$/.exec(location.hash) ?? [];
  Object.assign(route, {
    page: page || "nearby",
    id: id ?? "",
    query: new URLSearchParams(search),
  });
  changed();
}
