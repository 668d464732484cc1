import { get, Problem } from "../gateway/api.js";
import { avatar } from "../interface/avatar.js";
import { button, emptyState } from "../interface/controls.js";
import { h, memo } from "../interface/dom.js";
import { visibleProse } from "../interface/text.js";
import { formatMoment } from "../language/formats.js";
import { explain, t } from "../language/translate.js";
import { nameOf, timeOf } from "../state/queries.js";
import { changed } from "../state/store.js";

const pauseMs = 200;

/** The messages of one chat that hold some words, newest first. The gateway does the searching. */
export class Search {
  #words = "";
  /** @type {{words: string, found: Message[], more: boolean} | null} */
  #results = null;
  /** @type {Failure | null} */
  #failure = null;
  #timer = 0;
  #session;

  /** @param {string} session */
  constructor(session) {
    this.#session = session;
  }

  /** @param {string} words */
  view(words) {
    if (words !== this.#words) {
      this.#words = words;
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#read(words, []), pauseMs);
    }
    const results = this.#results;
    return h(
      "div.results",
      this.#failure && h("p.refusal", explain(this.#failure)),
      results?.found.length === 0 && emptyState("search", t("common.noMatch"), t("search.none")),
      results &&
        h(
          "ul",
          { "aria-label": t("search.results") },
          results.found.map((message) => result(message, results.words)),
        ),
      results?.more && button(t("common.more"), () => this.#read(results.words, results.found)),
    );
  }

  /**
   * @param {string} words
   * @param {Message[]} found so far
   */
  async #read(words, found) {
    try {
      const query = { q: words, before: found.at(-1)?.id ?? "end", limit: 50 };
      /** @type {Page<Message>} */
      const { items, more } = await get(`sessions/${this.#session}/messages`, query);
      if (words !== this.#words) return;
      this.#results = { words, found: [...found, ...items.reverse()], more };
      this.#failure = null;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.#failure = error;
    }
    changed();
  }
}

/**
 * @param {Message} message
 * @param {string} words
 */
const result = (message, words) =>
  memo(message.id, [words, nameOf(message.from)], () =>
    h(
      "li",
      h(
        "a.result.who",
        { href: `#/chats/${message.session}?at=${message.id}` },
        avatar(message.from),
        h(
          "div.stack",
          h(
            "p",
            h("strong", nameOf(message.from)),
            " ",
            h("span.hint", formatMoment(timeOf(message))),
          ),
          h("p", { dir: "auto" }, excerpt(message.text ?? "", words)),
        ),
      ),
    ),
  );

/**
 * The gateway also matches other spellings, which are then shown without a mark.
 * @param {string} text
 * @param {string} words
 */
function excerpt(text, words) {
  const match = new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "iu").exec(text);
  if (!match) return visibleProse(text.slice(0, 200));
  const start = Math.max(0, match.index - 60);
  const end = match.index + match[0].length;
  return [
    (start > 0 ? "…" : "") + visibleProse(text.slice(start, match.index)),
    h("mark", visibleProse(match[0])),
    visibleProse(text.slice(end, end + 140)) + (end + 140 < text.length ? "…" : ""),
  ];
}
