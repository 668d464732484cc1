// Desktop notifications, while no tab of the dashboard has the focus.

import { summaryOf } from "../chats/activity.js";
import { awaitingAnswer } from "../groups/queries.js";
import { escapeName, escapeText } from "../interface/text.js";
import { requestsHeadline } from "../invitations/code-panels.js";
import { offerSummary } from "../invitations/offers.js";
import { invitationHeadline } from "../invitations/prompts.js";
import { formatList, joinWithDots } from "../language/formats.js";
import { t } from "../language/translate.js";
import { onEvent } from "../state/events.js";
import { readLocal, writeLocal } from "../state/local-storage.js";
import { isActive, loadPeer, nameOf, pendingInvitations, sortedNames } from "../state/queries.js";
import { navigate } from "../state/router.js";
import { scheduleRender, state } from "../state/store.js";
import { albumSummary, albumTitle, groupTransfers, isAlbum } from "../transfers/albums.js";
import { groupHandouts, handoutSummary, isDelivered } from "../transfers/handouts.js";
import { describeNames } from "../transfers/labels.js";
import { isIncomplete, skippedLabel } from "../transfers/skipped.js";
import { updateLabels } from "../transfers/update-results.js";
import { hasWaitingUploads } from "../transfers/uploads.js";
import { collectArrival } from "./arrivals.js";

/** Events come in bursts after an outage, so each tag gets at most one notification in this time. */
const throttleMs = 2000;

/**
 * The tags that had a notification within `throttleMs`, each with the latest one held back since.
 * @type {Map<string, (() => void) | null>}
 */
const throttled = new Map();

/** @returns {"on" | "off" | "denied" | "unavailable"} */
export function notificationState() {
  if (typeof Notification === "undefined" || !isSecureContext) return "unavailable";
  if (Notification.permission === "denied") return "denied";
  return Notification.permission === "granted" && readLocal("notify", true) ? "on" : "off";
}

/** @param {boolean} isOn */
export async function setNotifications(isOn) {
  writeLocal("notify", isOn);
  if (isOn) await Notification.requestPermission();
  scheduleRender();
}

export function startNotifications() {
  writeLocal("focused", document.hasFocus());
  addEventListener("focus", () => writeLocal("focused", true));
  addEventListener("blur", () => writeLocal("focused", false));
  addEventListener("pagehide", () => writeLocal("focused", false));

  onEvent(({ subject, change, data }) => {
    if (notificationState() !== "on" || readLocal("focused", false)) return;
    if (subject === "invitation" && change === "received" && data.state === "pending") {
      // The sender's name may not be known yet, and a notification cannot be re-rendered later.
      loadPeer(data.peer).then(() => (data.request ? announceRequests : announceInvitation)(data));
    } else if (subject === "message" && change === "received") {
      notify(data.session, nameOf(data.from), summaryOf(data), data.session);
    } else if (
      subject === "transfer" &&
      data.direction === "incoming" &&
      data.state === "completed"
    ) {
      collectArrival(data, announceArrivals);
    } else if (
      subject === "transfer" &&
      data.direction === "outgoing" &&
      data.batch &&
      justEnded(data)
    ) {
      announceHandouts(data);
    }
  });
}

/** @param {Transfer} transfer from an event that the store has yet to apply */
function justEnded(transfer) {
  const before = state.transfers.get(transfer.id);
  return before && isActive(before) && !isActive(transfer);
}

/**
 * The requests to join one group share a notification.
 * @param {Invitation} request
 */
function announceRequests({ session }) {
  const requests = awaitingAnswer().filter((one) => one.request && one.session === session);
  if (requests.length > 0) notify(`requests-${session}`, requestsHeadline(requests), "", session);
}

/**
 * Tells how a batch with several recipients went, once its last transfer has ended.
 * @param {Transfer} ended from an event that the store has yet to apply
 */
function announceHandouts(ended) {
  const { id, batch, session } = ended;
  const others = [...state.transfers.values()].filter(
    (transfer) => transfer.batch === batch && transfer.id !== id,
  );
  if (others.some(isActive) || hasWaitingUploads(batch)) return;
  const handouts = groupHandouts([...others, ended]).filter((item) => "transfers" in item);
  if (handouts.length === 0) return;
  const album = groupTransfers([...others, ended]).find(isAlbum);
  const shown = handouts.find(({ transfers }) => !transfers.every(isDelivered)) ?? handouts[0];
  const title = album ? albumTitle(album) : escapeName(shown.first.name);
  const summary = album ? albumSummary(album) : handoutSummary(shown);
  const body = joinWithDots([summary, ...updateLabels((album ?? shown).transfers)]);
  notify(`handout-${session}`, title, body, session);
}

/**
 * The guests of one link share a notification.
 * @param {Invitation} invitation
 */
function announceInvitation(invitation) {
  const { id, guestLink, offer, context } = invitation;
  const count = pendingInvitations("incoming").filter(
    (other) => guestLink && other.guestLink === guestLink,
  ).length;
  const title = count > 1 ? t("guests.waiting", { count }) : invitationHeadline(invitation);
  notify(guestLink ?? id, title, offer ? offerSummary(offer) : escapeText(context ?? ""), null);
}

/** @param {Transfer[]} transfers of one chat */
function announceArrivals(transfers) {
  const [{ session }] = transfers;
  const senders = [...new Set(transfers.map(({ peer }) => peer))];
  const title = t("notification.received", { name: formatList(sortedNames(senders)) });
  const incomplete = transfers.find(isIncomplete);
  const warning =
    incomplete && (transfers.length > 1 ? t("transfer.incomplete") : skippedLabel(incomplete));
  const names = describeNames(transfers.map(({ name }) => name));
  notify(session, title, joinWithDots([names, ...updateLabels(transfers), warning]), session);
}

/**
 * @param {string} tag notifications of one tag replace each other, whichever tab made them
 * @param {string} title
 * @param {string} body
 * @param {string | null} session the chat that a click opens
 */
function notify(tag, title, body, session) {
  if (readLocal("focused", false)) return;
  if (throttled.has(tag)) return void throttled.set(tag, () => notify(tag, title, body, session));
  throttled.set(tag, null);
  setTimeout(() => {
    const heldBack = throttled.get(tag);
    throttled.delete(tag);
    heldBack?.();
  }, throttleMs);
  try {
    const notification = new Notification(title, { tag, body, icon: "icon.svg" });
    notification.onclick = () => {
      window.focus();
      if (session) navigate(`chats/${session}`);
      notification.close();
    };
  } catch {
    // Phones grant the permission, and then allow notifications only from a service worker.
    writeLocal("notify", false);
  }
}
