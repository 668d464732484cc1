import { t } from "../language/translate.js";
import { token } from "./token.js";

/** Relative to this file, so that a reverse proxy may put the gateway under a path. */
export const siteRoot = new URL("../", import.meta.url);
export const apiRoot = new URL("api/v1/", siteRoot);

/** A request that the gateway refused or never answered. */
export class Problem extends Error {
  /**
   * @param {number} status 0 when there was no answer
   * @param {Failure} failure
   */
  constructor(status, { code, detail }) {
    super(detail);
    this.status = status;
    this.code = code;
    this.detail = detail;
  }

  static unanswered() {
    return new Problem(0, { code: "gateway_away", detail: t("problem.away") });
  }

  /**
   * @param {number} status
   * @param {string} body
   */
  static from(status, body) {
    try {
      const { code, detail } = JSON.parse(body);
      if (code && detail) return new Problem(status, { code, detail });
    } catch {
      // A proxy in front of the gateway answers in HTML, and only its status is of use.
    }
    return new Problem(status, { code: "http_error", detail: t("problem.status", { status }) });
  }
}

/** @returns {Record<string, string>} */
export function credentials() {
  const value = token();
  return value ? { Authorization: `Bearer ${value}` } : {};
}

let clockOffset = 0;

/** The time by the gateway's clock, which sets every deadline and may not be this browser's. */
export const gatewayNow = () => Date.now() + clockOffset;

/** @param {Response} response */
function noteClock(response) {
  const offset = Date.parse(response.headers.get("Date") ?? "") - Date.now();
  // The header counts whole seconds, so a small difference says nothing.
  if (!Number.isNaN(offset)) clockOffset = Math.abs(offset) > 3000 ? offset : 0;
}

/**
 * @template Answer
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @param {Record<string, string>} [headers]
 * @returns {Promise<Answer>}
 */
export async function request(method, path, body, headers) {
  let response;
  let text;
  try {
    response = await fetch(new URL(path, apiRoot), {
      method,
      cache: "no-store",
      headers: {
        ...credentials(),
        ...(body && { "Content-Type": "application/json" }),
        ...headers,
      },
      body: body && JSON.stringify(body),
    });
    noteClock(response);
    text = await response.text();
  } catch {
    throw Problem.unanswered();
  }
  if (!response.ok) throw Problem.from(response.status, text);
  return JSON.parse(text || "null");
}

/**
 * @template Answer
 * @param {string} path
 * @param {Record<string, string | number>} [query]
 * @returns {Promise<Answer>}
 */
export function get(path, query = {}) {
  const search = new URLSearchParams(
    Object.entries(query).map(([key, value]) => [key, `${value}`]),
  );
  return request("GET", `${search}` ? `${path}?${search}` : path);
}

/**
 * Every page of a list.
 * @template {{id: string}} Item
 * @param {string} path
 * @param {Record<string, string>} [query]
 * @returns {Promise<Item[]>}
 */
export async function getAll(path, query = {}) {
  /** @type {Item[]} */
  const items = [];
  for (;;) {
    const last = items.at(-1);
    /** @type {Page<Item>} */
    const page = await get(path, { ...query, limit: 1000, ...(last && { after: last.id }) });
    items.push(...page.items);
    if (!page.more) return items;
  }
}

/**
 * For reads that nobody asked for: the banner already says when the gateway is away, and what
 * was deleted meanwhile needs no reading.
 * @param {unknown} error
 */
export function ignoreAbsence(error) {
  const absent = error instanceof Problem && [0, 401, 404, 502, 503, 504].includes(error.status);
  if (!absent) throw error;
}
