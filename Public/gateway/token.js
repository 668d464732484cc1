import { save, saved } from "../state/saved.js";

/** @returns {string | null} */
export const token = () => saved("token", null);

/** @param {string | null} value */
export const setToken = (value) => save("token", value);

/**
 * Finds the token in what someone typed or pasted: the token itself, or the whole dashboard link.
 * @param {string} text
 */
export function tokenIn(text) {
  const inLink = /#token=([^&\s]+)/.exec(text)?.[1];
  if (!inLink) return text.trim();
  // A plus sign in a fragment is a plus sign, and a stray percent sign is kept as it is.
  return new URLSearchParams(`token=${inLink.replaceAll("+", "%2B")}`).get("token");
}

/**
 * Moves a token out of the address, where it would be bookmarked or seen over a shoulder.
 * @returns {boolean} whether there was one
 */
export function takeTokenFromAddress() {
  if (!location.hash.startsWith("#token=")) return false;
  setToken(tokenIn(location.hash));
  history.replaceState(null, "", "#/");
  return true;
}
