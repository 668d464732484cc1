// The picture of who is in earshot: this gateway in the middle, and a line for each connection.

import { avatar } from "../interface/avatar.js";
import { h } from "../interface/dom.js";
import { dotted } from "../language/formats.js";
import { t } from "../language/translate.js";
import { me, nameOf } from "../state/queries.js";
import { changed } from "../state/store.js";
import { peerDropTarget, statusOf } from "./peer-card.js";
import { openPeerDetails } from "./peer-details.js";

const narrow = matchMedia("(max-width: 1000px)");
narrow.addEventListener("change", changed);

/**
 * Where peers stand, in percent of the picture. They fill up in this order, so that any number
 * looks balanced, and no line runs through another peer.
 */
const places = {
  wide: {
    x: [74, 33, 27, 67, 90, 11, 59, 17, 85, 42],
    y: [26, 75, 25, 76, 48, 45, 15, 69, 71, 14],
  },
  narrow: { x: [82, 18, 18, 82, 50], y: [26, 68, 26, 68, 13] },
};

/** @param {Peer[]} peers those in reach */
export function mesh(peers) {
  const spots = narrow.matches ? places.narrow : places.wide;
  const connectedFirst = [...peers].sort((a, b) => Number(isLinked(b)) - Number(isLinked(a)));
  const chosen = new Set(connectedFirst.slice(0, spots.x.length));
  const placed = peers
    .filter((peer) => chosen.has(peer))
    .map((peer, index) => ({ peer, x: spots.x[index], y: spots.y[index] }));
  const { id, advertising } = me();
  return h(
    "section.mesh.on-deep",
    { "aria-label": t("mesh.title"), class: advertising && "advertising" },
    h("div.mesh-pulse"),
    h("svg.mesh-links", { "aria-hidden": true }, placed.map(link)),
    h(
      "div.mesh-node.mesh-self",
      avatar(id),
      h("span.mesh-name.clip", advertising ? t("mesh.you") : t("mesh.hidden")),
    ),
    placed.map(node),
    placed.length > 0 &&
      h(
        "div.mesh-legend.hint",
        h("span.legend.direct", t("route.direct")),
        h("span.legend.relay", t("route.relay")),
        peers.length > placed.length &&
          h("span.mesh-more", t("mesh.more", { count: peers.length - placed.length })),
      ),
  );
}

/** @param {Peer} peer */
const isLinked = (peer) => peer.state !== "notConnected";

/** @typedef {{peer: Peer, x: number, y: number}} Placed */

/** @param {Placed} placed */
const link = ({ peer, x, y }) =>
  isLinked(peer) &&
  h("line.mesh-link", {
    key: peer.id,
    class: peer.state === "connected" ? peer.route : "connecting",
    x1: "50%",
    y1: "47%",
    x2: `${x}%`,
    y2: `${y}%`,
  });

/** @param {Placed} placed */
const node = ({ peer, x, y }) =>
  h(
    "button.mesh-node",
    {
      key: peer.id,
      type: "button",
      "aria-label": dotted([nameOf(peer.id), statusOf(peer)]),
      "--x": `${x}%`,
      "--y": `${y}%`,
      onclick: () => openPeerDetails(peer.id),
      ...peerDropTarget(peer),
    },
    avatar(peer.id),
    h("span.mesh-name.clip", nameOf(peer.id)),
  );
