import { request } from "../gateway/api.js";
import { avatar } from "../interface/avatar.js";
import { button, iconButton } from "../interface/controls.js";
import { h, memo } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { visible } from "../interface/text.js";
import { openChat, startChat } from "../invitations/inviting.js";
import { dotted, formatRoundTrip } from "../language/formats.js";
import { explain, locale, t } from "../language/translate.js";
import { isInReach, nameOf, pairWith, shortId } from "../state/queries.js";
import { dropTarget } from "../transfers/dropping.js";
import { pickFiles } from "../transfers/parcels.js";
import { sendToPeer } from "../transfers/uploads.js";
import { openPeerDetails } from "./peer-details.js";

/** @param {Peer} peer */
export function peerCard(peer) {
  const pair = pairWith(peer.id)?.id;
  return memo(peer.id, [peer, pair, locale()], () => {
    const name = nameOf(peer.id);
    const pick = async () => sendToPeer(peer.id, await pickFiles("files"));
    return h(
      "li.peer.card",
      { class: !isInReach(peer) && "absent", tabindex: -1, ...peerDropTarget(peer) },
      h(
        "div.who",
        avatar(peer.id),
        h(
          "div.stack",
          h("h2.peer-name", h("span.clip", { title: name }, name), peer.trusted && trustMark()),
          h("code.hint", shortId(peer.id)),
        ),
        iconButton("more", t("peer.details", { name }), () => openPeerDetails(peer.id)),
      ),
      statusLine(peer),
      infoChips(peer.info, 3),
      peer.error && h("p.caution", explain(peer.error)),
      h(
        "div.buttons",
        mainAction(peer, pair),
        canSendTo(peer) && button(t("send.files"), pick, { icon: "attach" }),
      ),
    );
  });
}

/**
 * What is sent into a pair waits for an absent peer; an invitation cannot.
 * @param {Peer} peer
 */
export const canSendTo = (peer) => isInReach(peer) || pairWith(peer.id) !== undefined;

/** @param {Peer} peer */
export const peerDropTarget = (peer) =>
  canSendTo(peer) ? dropTarget(nameOf(peer.id), (parcels) => sendToPeer(peer.id, parcels)) : {};

/**
 * @param {string} id
 * @param {{trusted?: boolean, blocked?: boolean}} change
 */
export const changePeer = (id, change) => request("PATCH", `peers/${id}`, change);

/** @param {Peer} peer */
export function statusOf({ blocked, found, state, route }) {
  if (blocked) return t("peer.blocked");
  if (state === "notConnected" && !found) return t("peer.away");
  return dotted([t(`peer.${state}`), route && t(`route.${route}`)]);
}

/** @param {Peer} peer */
export const statusLine = (peer) =>
  h(
    "p.status",
    { class: `${peer.state} ${peer.route ?? ""}` },
    statusOf(peer),
    peer.rttMs !== null &&
      h("span.round-trip", { title: t("peer.roundTrip") }, formatRoundTrip(peer.rttMs)),
  );

/**
 * @param {Record<string, string>} info
 * @param {number} limit
 */
export function infoChips(info, limit = Number.POSITIVE_INFINITY) {
  const pairs = Object.entries(info).sort();
  const chips = pairs
    .slice(0, limit)
    .map(([key, value]) => h("span.chip", h("span.hint", visible(key)), " ", visible(value)));
  const rest = pairs.length > limit && h("span.chip", `+${pairs.length - limit}`);
  return pairs.length > 0 && h("div.chips", chips, rest);
}

const trustMark = () =>
  h(
    "span.trust",
    { role: "img", title: t("peer.trusted"), "aria-label": t("peer.trusted") },
    icon("trusted"),
  );

/**
 * @param {Peer} peer
 * @param {string | undefined} pair
 */
function mainAction({ id, blocked }, pair) {
  if (blocked) return button(t("peer.unblock"), () => changePeer(id, { blocked: false }));
  if (pair)
    return button(t("peer.openChat"), () => openChat(pair), { icon: "chats", class: "soft" });
  return button(t("peer.invite"), () => startChat(id), { icon: "plus", class: "primary" });
}
