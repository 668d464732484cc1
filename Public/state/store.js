/** What the dashboard knows of the gateway. Objects in it are replaced, never edited. */
export const state = {
  /** @type {FeedStatus} */
  connection: "connecting",
  tokenRefused: false,
  /** @type {Self | null} */
  self: null,
  /** @type {Map<string, Peer>} */
  peers: new Map(),
  /**
   * Names outlive the peer list, since history still mentions those who have gone.
   * @type {Map<string, string>}
   */
  names: new Map(),
  /**
   * Only those that are pending.
   * @type {Map<string, Invitation>}
   */
  invitations: new Map(),
  /** @type {Map<string, Session>} */
  sessions: new Map(),
  /** @type {Map<string, Transfer>} */
  transfers: new Map(),
  /**
   * The transfer to page back from, while the gateway has older ones.
   * @type {string | null}
   */
  olderTransfersBefore: null,
  /** @type {Map<string, Stream>} */
  streams: new Map(),
  /** @type {Diagnostics | null} */
  diagnostics: null,
};

let draw = () => {};
let cancelDraw = /** @type {(() => void) | null} */ (null);

/** @param {() => void} drawPage */
export function drawWith(drawPage) {
  draw = drawPage;
  changed();
}

/** Asks for the page to be drawn again. Any number of changes cost one drawing a frame. */
export function changed() {
  if (cancelDraw) return;
  const frame = requestAnimationFrame(drawNow);
  // A hidden tab gets no frames, and its title must still count.
  const timer = setTimeout(drawNow, 250);
  cancelDraw = () => {
    cancelAnimationFrame(frame);
    clearTimeout(timer);
  };
}

/** For a change that the very next key press must find in the page. */
export function drawNow() {
  cancelDraw?.();
  cancelDraw = null;
  draw();
}

/**
 * Adds an object from an answer, unless the feed, which is never behind for long, brought it first.
 * @template {{id: string}} Item
 * @param {Map<string, Item>} items
 * @param {Item} item
 */
export function adopt(items, item) {
  if (!items.has(item.id)) items.set(item.id, item);
  changed();
}

/**
 * Drops the oldest entries that may go, until no more than `limit` are left.
 * @template Item
 * @param {Map<string, Item>} items
 * @param {number} limit
 * @param {(item: Item) => boolean} [mayGo]
 */
export function trim(items, limit, mayGo = () => true) {
  for (const [key, item] of items) {
    if (items.size <= limit) return;
    if (mayGo(item)) items.delete(key);
  }
}
