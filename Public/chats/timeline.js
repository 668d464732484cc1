import { button } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { explain, t } from "../language/translate.js";
import { changed } from "../state/store.js";
import { markRead } from "./activity.js";
import { entriesOf } from "./entries.js";
import { MessageHistory } from "./history.js";
import { beginning, ending, timelineRows } from "./rows.js";

/** How many rows are in the page: at the latest message, at most, and added by one scroll. */
const rows = { following: 100, most: 250, step: 50 };
/** Rows are added when the end of those in the page is this many pixels away. */
const reach = 800;

/** The scrolling part of a conversation. It follows new messages only while it is at the end. */
export class Timeline {
  isFollowing = true;
  /** The first row in the page, while it does not follow. */
  #firstKey = "";
  /** The message that a search led to, and whether it has been scrolled to. */
  #target = { id: "", isReached: true };
  /** @type {import("./entries.js").Entry[]} */
  #entries = [];
  #start = 0;
  #lastScrollTop = 0;
  #session;

  /**
   * @param {string} session
   * @param {string | null} target a message to start at, instead of the latest
   */
  constructor(session, target) {
    this.#session = session;
    this.history = new MessageHistory(session);
    if (target) {
      this.isFollowing = false;
      this.#target = { id: target, isReached: false };
      this.history.readAround(target);
    } else this.history.readLatest();
  }

  showLatest() {
    this.isFollowing = true;
    if (this.history.hasNewer || this.history.failure) this.history.readLatest();
    changed();
  }

  /** Reads again what is shown, after events were missed. */
  refresh() {
    const shown = this.#entries
      .slice(this.#start, this.#start + rows.most)
      .filter((entry) => "message" in entry);
    const anchor = document.querySelector(".timeline");
    const inSight = anchor && firstRowInSight(anchor)?.getAttribute("data-key");
    const middle = shown.find(({ key }) => key === inSight) ?? shown[shown.length >> 1];
    if (this.isFollowing || !middle) this.history.readLatest();
    else this.history.readAround(middle.key);
  }

  /** @param {Session} session */
  view(session) {
    const { history } = this;
    this.#entries = history.isLoaded ? entriesOf(session.id, history) : [];
    this.#start = this.#firstIndex();
    const shown = this.#entries.slice(this.#start, this.#start + rows.most);
    this.#firstKey = shown[0]?.key ?? "";
    const isAtStart = history.isLoaded && this.#start === 0 && !history.hasOlder;
    return h(
      "div.timeline-frame",
      h(
        "div.timeline",
        {
          key: `timeline-${this.#target.id}`,
          role: "log",
          "aria-label": t("chat.messages"),
          "aria-live": this.isFollowing ? "polite" : "off",
          tabindex: 0,
          mounted: (element) => this.#watch(element),
          around: (element, update) => this.#keepPlace(element, update),
        },
        isAtStart && beginning(),
        timelineRows(session, shown, this.#target.id),
        history.isLoaded && this.#isAtEnd() && ending(session),
        history.failure && h("p.notice.refusal", explain(history.failure)),
      ),
      !this.isFollowing &&
        button(t("chat.latest"), () => this.showLatest(), { icon: "down", class: "to-latest" }),
    );
  }

  #firstIndex() {
    if (this.isFollowing) return Math.max(0, this.#entries.length - rows.following);
    const { id, isReached } = this.#target;
    const index = this.#entries.findIndex(({ key }) => key === (isReached ? this.#firstKey : id));
    return Math.max(0, isReached ? index : index - rows.following);
  }

  #isAtEnd() {
    return !this.history.hasNewer && this.#start + rows.most >= this.#entries.length;
  }

  /** @param {HTMLElement} element */
  #watch(element) {
    element.addEventListener("scroll", () => this.#onScroll(element), { passive: true });
    const observer = new ResizeObserver(() => {
      if (!element.isConnected) observer.disconnect();
      else if (this.isFollowing) element.scrollTop = element.scrollHeight;
    });
    observer.observe(element);
  }

  /**
   * @param {HTMLElement} element
   * @param {() => void} update
   */
  #keepPlace(element, update) {
    const anchor = this.isFollowing ? null : firstRowInSight(element);
    const top = anchor?.getBoundingClientRect().top ?? 0;
    update();
    const target = !this.#target.isReached && element.querySelector(".target");
    if (this.isFollowing) {
      element.scrollTop = element.scrollHeight;
      if (!document.hidden && this.history.isLoaded) markRead(this.#session);
    } else if (target) {
      this.#target.isReached = true;
      target.scrollIntoView({ block: "center" });
    } else if (anchor?.isConnected) {
      const shift = anchor.getBoundingClientRect().top - top;
      if (shift !== 0) element.scrollTop += shift;
    }
    this.#lastScrollTop = element.scrollTop;
    if (!this.isFollowing && this.history.isLoaded && !this.history.failure)
      this.#onScroll(element);
  }

  /** @param {HTMLElement} element */
  #onScroll({ scrollTop, scrollHeight, clientHeight }) {
    const below = scrollHeight - scrollTop - clientHeight;
    const wasFollowing = this.isFollowing;
    if (below <= 2 && this.#isAtEnd()) this.isFollowing = true;
    else if (below > 2 && scrollTop < this.#lastScrollTop) this.isFollowing = false;
    this.#lastScrollTop = scrollTop;
    if (this.isFollowing !== wasFollowing) changed();
    if (this.isFollowing) return;
    if (scrollTop < reach) {
      if (this.#start > 0) this.#slide(-rows.step);
      else this.history.readOlder();
    } else if (below < reach) {
      if (this.#start + rows.most < this.#entries.length) this.#slide(rows.step);
      else this.history.readNewer();
    }
  }

  /** @param {number} by */
  #slide(by) {
    this.#firstKey = this.#entries[Math.max(0, this.#start + by)].key;
    changed();
  }
}

/**
 * The very first row is passed over: it changes shape when older rows come in above it.
 * @param {Element} timeline
 */
function firstRowInSight(timeline) {
  const { top } = timeline.getBoundingClientRect();
  const all = [...timeline.querySelectorAll(".entry")];
  return all.slice(1).find((row) => row.getBoundingClientRect().bottom > top) ?? all[0];
}
