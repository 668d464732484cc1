import { get, Problem } from "../gateway/api.js";
import { changed } from "../state/store.js";

const pageSize = 100;
const heldAtMost = 600;

/** An unbroken run of one chat's messages, which slides along a history of any length. */
export class MessageHistory {
  /** @type {Message[]} */
  messages = [];
  hasOlder = false;
  hasNewer = false;
  isLoaded = false;
  /** @type {Failure | null} */
  failure = null;
  /**
   * What the feed brought during the read that is under way, if one is.
   * @type {{message: Message, isNew: boolean}[] | null}
   */
  #meanwhile = null;
  #path;

  /** @param {string} session */
  constructor(session) {
    this.#path = `sessions/${session}/messages`;
  }

  readLatest() {
    return this.#read(async () => {
      const { items, more } = await this.#page({ before: "end" });
      return { messages: items, hasOlder: more, hasNewer: false };
    });
  }

  /** @param {string} id */
  readAround(id) {
    return this.#read(async () => {
      /** @type {[Page<Message>, Message, Page<Message>]} */
      const [older, message, newer] = await Promise.all([
        this.#page({ before: id }),
        get(`messages/${id}`),
        this.#page({ after: id }),
      ]);
      const messages = [...older.items, message, ...newer.items];
      return { messages, hasOlder: older.more, hasNewer: newer.more };
    });
  }

  async readOlder() {
    if (!this.hasOlder || this.#meanwhile) return;
    await this.#read(async () => {
      const { items, more } = await this.#page({ before: this.messages[0].id });
      const all = [...items, ...this.messages];
      const hasNewer = this.hasNewer || all.length > heldAtMost;
      return { messages: all.slice(0, heldAtMost), hasOlder: more, hasNewer };
    });
  }

  async readNewer() {
    if (!this.hasNewer || this.#meanwhile) return;
    await this.#read(async () => {
      const { items, more } = await this.#page({
        after: this.messages[this.messages.length - 1].id,
      });
      const all = [...this.messages, ...items];
      const hasOlder = this.hasOlder || all.length > heldAtMost;
      return { messages: all.slice(-heldAtMost), hasOlder, hasNewer: more };
    });
  }

  /**
   * @param {Message} message from the feed
   * @param {boolean} isNew
   * @param {boolean} mayForget whether the oldest messages are out of sight
   */
  take(message, isNew, mayForget) {
    if (this.#meanwhile) {
      this.#meanwhile.push({ message, isNew });
      return;
    }
    const index = this.messages.findLastIndex(({ id }) => id === message.id);
    if (index >= 0) this.messages[index] = message;
    else if (isNew && !this.hasNewer) this.#append(message, mayForget);
  }

  /**
   * @param {Message} message
   * @param {boolean} mayForget
   */
  #append(message, mayForget) {
    if (this.messages.length >= heldAtMost) {
      this.hasNewer = !mayForget;
      if (!mayForget) return;
      this.messages.shift();
      this.hasOlder = true;
    }
    this.messages.push(message);
  }

  /**
   * A later read replaces one that is still under way.
   * @param {() => Promise<{messages: Message[], hasOlder: boolean, hasNewer: boolean}>} read
   */
  async #read(read) {
    const meanwhile = [...(this.#meanwhile ?? [])];
    this.#meanwhile = meanwhile;
    let outcome;
    try {
      outcome = { ...(await read()), isLoaded: true, failure: null };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      outcome = { failure: error };
    }
    if (this.#meanwhile !== meanwhile) return;
    Object.assign(this, outcome);
    this.#meanwhile = null;
    // Whatever came before the last message that was read is older than it, and is not appended.
    const lastRead = this.messages.at(-1)?.id;
    const seam = meanwhile.findIndex(({ message, isNew }) => isNew && message.id === lastRead);
    for (const [index, { message, isNew }] of meanwhile.entries()) {
      this.take(message, isNew && index > seam, false);
    }
    changed();
  }

  /**
   * @param {Record<string, string>} position
   * @returns {Promise<Page<Message>>}
   */
  #page(position) {
    return get(this.#path, { ...position, limit: pageSize });
  }
}
