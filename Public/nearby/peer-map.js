// The map of reachable peers: this gateway in the middle, and a line for each connection.

import { avatar } from "../interface/avatar.js";
import { h } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { joinWithDots } from "../language/formats.js";
import { t } from "../language/translate.js";
import { protocolName } from "../phones/labels.js";
import { me, nameOf } from "../state/queries.js";
import { scheduleRender } from "../state/store.js";
import { peerDropTarget } from "./peer-actions.js";
import { openPeerDetails } from "./peer-details.js";
import { statusText } from "./peer-status.js";
import { routeKind, routeLabel } from "./route.js";

const narrow = matchMedia("(max-width: 1000px)");
narrow.addEventListener("change", scheduleRender);

/**
 * Peer positions, in percent of the map's size. They are used in this order, so that any number of
 * peers looks balanced and no line crosses another peer.
 */
const layouts = {
  wide: {
    x: [74, 33, 27, 67, 90, 11, 59, 17, 85, 42],
    y: [26, 75, 25, 76, 48, 45, 15, 69, 71, 14],
  },
  narrow: { x: [82, 18, 18, 82, 50], y: [26, 68, 26, 68, 13] },
};

/** @param {Peer[]} peers the reachable ones */
export function peerMap(peers) {
  const layout = narrow.matches ? layouts.narrow : layouts.wide;
  const connectedFirst = [...peers].sort((a, b) => Number(hasLink(b)) - Number(hasLink(a)));
  const chosen = new Set(connectedFirst.slice(0, layout.x.length));
  const positioned = peers
    .filter((peer) => chosen.has(peer))
    .map((peer, index) => ({ peer, x: layout.x[index], y: layout.y[index] }));
  const drawn = new Set([...chosen].filter(hasLink).map(lineKind));
  const { id, advertising } = me();
  return h(
    "section.peer-map.on-dark",
    { "aria-label": t("map.title"), class: advertising && "advertising" },
    h("div.map-pulse"),
    h("svg.map-links", { "aria-hidden": true }, positioned.map(link)),
    h(
      "div.map-node.map-self",
      avatar(id),
      h("span.map-name.truncate", advertising ? t("map.you") : t("map.hidden")),
    ),
    positioned.map(node),
    positioned.length > 0 &&
      h(
        "div.map-legend.hint",
        drawn.has("direct") && h("span.legend.direct", t("route.direct")),
        drawn.has("relay") && h("span.legend.relay", t("route.relay")),
        drawn.has("forwarded") && h("span.legend.forwarded", t("route.forwarded")),
        drawn.has("connecting") && h("span.legend.connecting", t("peer.connecting")),
        peers.length > positioned.length &&
          h("span.map-more", t("map.more", { count: peers.length - positioned.length })),
      ),
  );
}

/** @param {Peer} peer */
const hasLink = (peer) => peer.state !== "notConnected";

/** @param {Peer} peer one that has a link */
const lineKind = (peer) => (peer.state === "connected" ? routeKind(peer) : "connecting");

/** @typedef {{peer: Peer, x: number, y: number}} PositionedPeer */

/** @param {PositionedPeer} placed */
const link = ({ peer, x, y }) =>
  hasLink(peer) &&
  h("line.map-link", {
    key: peer.id,
    class: lineKind(peer),
    x1: "50%",
    y1: "47%",
    x2: `${x}%`,
    y2: `${y}%`,
  });

/** @param {PositionedPeer} placed */
const node = ({ peer, x, y }) =>
  h(
    "button.map-node",
    {
      key: peer.id,
      type: "button",
      "aria-label": joinWithDots([
        nameOf(peer.id),
        statusText(peer),
        protocolName(peer),
        !peer.encrypted && t("phone.unencrypted"),
      ]),
      "--x": `${x}%`,
      "--y": `${y}%`,
      onclick: () => openPeerDetails(peer.id),
      ...peerDropTarget(peer),
    },
    avatar(peer.id),
    h("span.map-name.truncate", protocolName(peer) && icon("phone"), nameOf(peer.id)),
    peer.via.length > 0 && h("span.map-name.map-via.truncate", routeLabel(peer)),
  );
