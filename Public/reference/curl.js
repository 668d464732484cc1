import { siteRoot } from "../gateway/api.js";
import { token } from "../gateway/token.js";

/** @param {string} text */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * A command that calls an operation on this gateway. Each `{id}` becomes a shell variable, and so
 * does the token, which a copied line must never hold.
 * @param {import("./openapi.js").OpenApi} api
 * @param {import("./openapi.js").Operation} operation
 */
export function curlLine(api, { method, path, requestBody, responses }) {
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => `$${name.toUpperCase()}`);
  const words = ["curl"];
  const json = requestBody?.content?.["application/json"];
  const isStream = path.includes("/streams/");
  const answerTypes = Object.keys(api.resolve(responses?.["200"])?.content ?? {});
  if (method === "PUT" && !json) words.push("-T", isStream ? "-" : '"$FILE"');
  else if (method !== "GET" && !(method === "POST" && json)) words.push("-X", method);
  if (answerTypes.includes("text/event-stream")) words.push("-N");
  if (answerTypes.includes("application/octet-stream")) words.push(isStream ? "-N" : '-o "$FILE"');
  // curl would read the brackets of an IPv6 address as a range.
  if (siteRoot.host.startsWith("[")) words.push("-g");
  if (token()) words.push("-H", '"Authorization: Bearer $EARSHOT_TOKEN"');
  words.push(`"${siteRoot.href}${(api.prefix + filled).slice(1)}"`);
  if (json) words.push("-d", quoted(JSON.stringify(api.exampleOf(json) ?? {})));
  return words.join(" ");
}
