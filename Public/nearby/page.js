import { button, pageHeader, searchField } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { matches } from "../interface/text.js";
import { collator } from "../language/formats.js";
import { t } from "../language/translate.js";
import { isInReach, listedPeers } from "../state/queries.js";
import { route, setQuery } from "../state/route.js";
import { openAddPeer } from "./add-peer.js";
import { mesh } from "./mesh.js";
import { nobodyFound } from "./nobody-found.js";
import { peerCard } from "./peer-card.js";

/** With no more peers than this, all can be taken in at a glance. */
const needsNoFilter = 8;

export function nearbyPage() {
  const peers = listedPeers().sort(inListOrder);
  const inReach = peers.filter(isInReach);
  const filter = route.query.get("q") ?? "";
  const shown = peers.filter(({ id, name, info }) =>
    matches(filter, [name, id, ...Object.values(info)]),
  );
  const summary =
    inReach.length > 0 ? t("nearby.count", { count: inReach.length }) : t("nearby.listening");
  return h(
    "div.column",
    pageHeader(t("page.nearby"), summary, button(t("add.title"), openAddPeer, { icon: "plus" })),
    mesh(inReach),
    inReach.length === 0 && nobodyFound(),
    (peers.length > needsNoFilter || filter) &&
      searchField(t("nearby.filter"), filter, (q) => setQuery(q ? { q } : {})),
    shown.length > 0 && h("ul.peers", { "aria-label": t("nearby.peers") }, shown.map(peerCard)),
    filter && shown.length === 0 && h("p.hint", t("common.noMatch")),
  );
}

/**
 * Connecting does not move a card, so it stays under the pointer that has just clicked it.
 * @param {Peer} a
 * @param {Peer} b
 */
function inListOrder(a, b) {
  /** @param {Peer} peer */
  const rank = (peer) => Number(!isInReach(peer)) + Number(peer.blocked);
  return rank(a) - rank(b) || collator().compare(a.name, b.name) || (a.id < b.id ? -1 : 1);
}
