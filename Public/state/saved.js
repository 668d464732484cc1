// What this browser remembers: the token, drafts, read marks and appearance.

const prefix = "earshot.";

/**
 * Spares each frame the reading, and stands in where storage is full or forbidden.
 * @type {Map<string, unknown>}
 */
const cache = new Map();

/**
 * @template Value
 * @param {string} key
 * @param {Value} fallback
 * @returns {Value}
 */
export function saved(key, fallback) {
  if (!cache.has(key)) cache.set(key, read(key));
  return /** @type {Value} */ (cache.get(key)) ?? fallback;
}

/**
 * @param {string} key
 * @param {unknown} value null erases it
 */
export function save(key, value) {
  cache.set(key, value);
  try {
    if (value === null) localStorage.removeItem(prefix + key);
    else localStorage.setItem(prefix + key, JSON.stringify(value));
  } catch {
    // The cache keeps the value for as long as this tab lives.
  }
}

/** @param {() => void} listener called when another tab has saved something */
export function onSavedElsewhere(listener) {
  addEventListener("storage", ({ key }) => {
    if (key === null) cache.clear();
    else cache.delete(key.slice(prefix.length));
    listener();
  });
}

/** @param {string} key */
function read(key) {
  try {
    return JSON.parse(localStorage.getItem(prefix + key) ?? "null");
  } catch {
    return null;
  }
}
