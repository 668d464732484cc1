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
 * looks balanced, and no line crosses a name.
 */
const places = {
  wide: [
    [73, 33],
    [27, 62],
    [31, 22],
    [68, 72],
    [89, 56],
    [11, 34],
    [57, 15],
    [42, 79],
    [88, 16],
    [13, 72],
  ],
  narrow: [
    [80, 24],
    [20, 68],
    [20, 24],
    [80, 68],
    [50, 13],
  ],
};

/** @param {Peer[]} peers those in reach */
export function mesh(peers) {
  const spots = narrow.matches ? places.narrow : places.wide;
  const connectedFirst = [...peers].sort((a, b) => Number(isLinked(b)) - Number(isLinked(a)));
  const chosen = new Set(connectedFirst.slice(0, spots.length));
  const placed = peers
    .filter((peer) => chosen.has(peer))
    .map((peer, index) => ({ peer, x: spots[index][0], y: spots[index][1] }));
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
