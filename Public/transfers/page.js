import { get } from "../gateway/api.js";
import { button, emptyState, pageHeader, searchField } from "../interface/controls.js";
import { h, memo } from "../interface/dom.js";
import { matches, visible } from "../interface/text.js";
import { whenSeen } from "../interface/visibility.js";
import { dotted, formatRate, formatRecent } from "../language/formats.js";
import { locale, t } from "../language/translate.js";
import { isUnderWay, me, nameOf } from "../state/queries.js";
import { route, setQuery } from "../state/route.js";
import { adopt, changed, state } from "../state/store.js";
import { counterpart, streamRow, transferRow } from "./rows.js";

const filters = {
  all: () => true,
  active: isUnderWay,
  received: (/** @type {Transfer} */ { direction }) => direction === "incoming",
  sent: (/** @type {Transfer} */ { direction }) => direction === "outgoing",
  failed: (/** @type {Transfer} */ { state }) => state === "failed",
};
const filterNames = /** @type {(keyof typeof filters)[]} */ (Object.keys(filters));

const rowsAtATime = 50;
const endedStreamsShown = 3;

/** The list reaches down to this transfer, so that new ones never push a row off its end. */
let lastShown = "";

export function transfersPage() {
  const all = [...state.transfers.values()].reverse().sort(newestFirst);
  const active = all.filter(isUnderWay);
  const rate = active.reduce((sum, { bytesPerSecond }) => sum + bytesPerSecond, 0);
  const summary =
    active.length > 0
      ? dotted([t("transfers.underWay", { count: active.length }), rate > 0 && formatRate(rate)])
      : t("transfers.landIn", { folder: visible(me().downloads) });
  const toNearby = h("a.button.primary", { href: "#/nearby" }, t("common.findPeers"));
  return h(
    "div.column",
    pageHeader(t("page.transfers"), summary),
    streams(),
    all.length > 0
      ? list(all)
      : emptyState("transfers", t("transfers.emptyTitle"), t("transfers.empty"), toNearby),
  );
}

/**
 * @param {Transfer} a
 * @param {Transfer} b
 */
const newestFirst = (a, b) => Number(a.createdAt < b.createdAt) - Number(a.createdAt > b.createdAt);

function streams() {
  const all = [...state.streams.values()].reverse();
  const ended = all.filter((stream) => !isUnderWay(stream)).slice(0, endedStreamsShown);
  const rows = all
    .filter((stream) => isUnderWay(stream) || ended.includes(stream))
    .map((stream) => h("li", { key: stream.id }, streamRow(stream)));
  return (
    rows.length > 0 &&
    h("section.streams", h("h2.overline", t("transfers.streams")), h("ul.rows.card", rows))
  );
}

/** @param {Transfer[]} all */
function list(all) {
  const show = filterNames.find((name) => name === route.query.get("show")) ?? "all";
  const q = route.query.get("q") ?? "";
  /** @param {Record<string, string>} change */
  const narrow = (change) => {
    lastShown = "";
    setQuery({ show, q, ...change });
  };
  const found = all.filter(
    (transfer) =>
      filters[show](transfer) && (!q || matches(q, [transfer.name, nameOf(transfer.peer)])),
  );
  const count = Math.max(rowsAtATime, found.findIndex(({ id }) => id === lastShown) + 1);
  if ((document.querySelector(".page")?.scrollTop ?? 0) > 0) lastShown = found[count - 1]?.id ?? "";
  const showMore = () => {
    lastShown = found[Math.min(count + rowsAtATime, found.length) - 1].id;
    changed();
  };
  const tabs = filterNames.map((name) =>
    button(t(`transfers.${name}`), () => narrow({ show: name }), { "aria-pressed": name === show }),
  );
  return [
    h(
      "div.toolbar",
      h("div.segments", tabs),
      searchField(t("transfers.filter"), q, (q) => narrow({ q })),
    ),
    found.length > 0
      ? h("ul.rows.card", { "aria-label": t("page.transfers") }, found.slice(0, count).map(row))
      : h("p.hint", t("common.noMatch")),
    count < found.length
      ? button(t("common.more"), showMore, { key: `more-${count}`, mounted: whenSeen(showMore) })
      : state.olderTransfersBefore && button(t("common.more"), readOlder),
  ];
}

/** @param {Transfer} transfer */
function row(transfer) {
  const caption = dotted([counterpart(transfer), formatRecent(Date.parse(transfer.createdAt))]);
  return memo(transfer.id, [transfer, caption, locale()], () =>
    h("li", transferRow(transfer, caption)),
  );
}

async function readOlder() {
  /** @type {Page<Transfer>} */
  const page = await get("transfers", { before: state.olderTransfersBefore ?? "end", limit: 500 });
  state.olderTransfersBefore = page.more ? page.items[0].id : null;
  for (const transfer of page.items) adopt(state.transfers, transfer);
  changed();
}
