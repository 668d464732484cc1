/** The gateway writes at least a comment every 15 s, so this much silence is a dead connection. */
const silenceMs = 40_000;
const retryMs = { first: 250, longest: 3000 };

/**
 * Reads the gateway's server-sent events, and resumes where it stopped.
 *
 * `EventSource` cannot send the token, so this reads the stream through `fetch`.
 */
export class Feed {
  /** @type {FeedStatus} */
  #status = "connecting";
  #epoch = 0;
  #lastId = "";
  #retryMs = retryMs.first;
  #retryTimer = 0;
  /** @type {AbortController | null} */
  #attempt = null;
  /** @type {Record<string, string>} */
  #credentials = {};
  #report;

  /** @param {(report: FeedReport) => void} report */
  constructor(report) {
    this.#report = report;
  }

  /**
   * A tab wants the feed: it is told the status, or else a new attempt starts at once.
   * @param {Record<string, string>} credentials
   */
  join(credentials) {
    this.#credentials = credentials;
    if (this.#status === "live") this.#announce("live");
    else this.#open();
  }

  async #open() {
    clearTimeout(this.#retryTimer);
    this.#attempt?.abort();
    const attempt = new AbortController();
    this.#attempt = attempt;
    const outcome = await this.#read(attempt).catch(() => /** @type {const} */ ("away"));
    if (this.#attempt !== attempt) return;
    this.#announce(outcome);
    if (outcome === "locked") return;
    this.#retryTimer = setTimeout(() => this.#open(), this.#retryMs);
    this.#retryMs = Math.min(this.#retryMs * 2, retryMs.longest);
  }

  /**
   * @param {AbortController} attempt
   * @returns {Promise<"away" | "locked">}
   */
  async #read(attempt) {
    let watchdog = setTimeout(() => attempt.abort(), silenceMs);
    const response = await fetch(new URL("../api/v1/events", import.meta.url), {
      headers: { ...this.#credentials, ...(this.#lastId && { "Last-Event-ID": this.#lastId }) },
      cache: "no-store",
      signal: attempt.signal,
    });
    if (response.status === 401) return "locked";
    if (!response.ok || !response.body) return "away";
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (;;) {
      const { done, value } = await reader.read();
      clearTimeout(watchdog);
      if (done) return "away";
      watchdog = setTimeout(() => attempt.abort(), silenceMs);
      const blocks = (unfinished + value).split("\n\n");
      unfinished = blocks.pop() ?? "";
      this.#take(blocks);
    }
  }

  /** @param {string[]} blocks */
  #take(blocks) {
    let status = this.#status;
    const epoch = this.#epoch;
    /** @type {GatewayEvent[]} */
    const events = [];
    for (const block of blocks) {
      const { id, event, data } = fieldsOf(block);
      if (event === "ready" || event === "reset") {
        if (event === "reset" || !this.#lastId) this.#epoch += 1;
        status = "live";
        this.#retryMs = retryMs.first;
      } else if (event && data) {
        const [subject, change] = event.split(".");
        const parsed = /** @type {GatewayEvent} */ ({ subject, change, data: JSON.parse(data) });
        // Programs send these by the thousand, and they are no part of a chat's history.
        if (parsed.subject !== "message" || parsed.data.mode === "reliable") events.push(parsed);
      }
      if (id) this.#lastId = id;
    }
    const hasNews = events.length > 0 || status !== this.#status || epoch !== this.#epoch;
    if (hasNews) this.#announce(status, events);
  }

  /**
   * @param {FeedStatus} status
   * @param {GatewayEvent[]} events
   */
  #announce(status, events = []) {
    this.#status = status;
    this.#report({ status, epoch: this.#epoch, events });
  }
}

/**
 * @param {string} block
 * @returns {Record<string, string | undefined>}
 */
function fieldsOf(block) {
  return Object.fromEntries(
    block.split("\n").map((line) => {
      const colon = line.indexOf(":");
      return [line.slice(0, colon), line.slice(colon + 1).trimStart()];
    }),
  );
}
