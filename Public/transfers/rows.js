// A transfer or a stream as one row, on the Transfers page and in a chat.

import { request } from "../gateway/api.js";
import { isHost } from "../groups/queries.js";
import { avatar } from "../interface/avatar.js";
import { iconButton, progressBar } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { escapeName } from "../interface/text.js";
import { showToast } from "../interface/toasts.js";
import { formatRate, formatSize, joinWithDots } from "../language/formats.js";
import { errorMessage, t } from "../language/translate.js";
import { promptForPin } from "../phones/pin-prompt.js";
import { needsPin, pinFor } from "../phones/pins.js";
import { isActive, isGateway, nameOf, pairWith, peerOf } from "../state/queries.js";
import { state as store } from "../state/store.js";
import { openTransferDetails } from "./details.js";
import { directionLabel, progressLabel } from "./labels.js";
import { canDownload, download, isPicture } from "./previews.js";
import { isIncomplete, skippedLabel } from "./skipped.js";
import { transferErrorMessage, updateResult } from "./update-results.js";

/** The `stall` codes that are no fault: a person has yet to act. */
const waitsForPerson = ["waiting_for_consent", "waiting_for_download"];

/**
 * @param {Transfer} transfer
 * @param {string} caption extra text beside the progress, such as the peer and the time
 */
export function transferRow(transfer, caption) {
  const { id, kind, state } = transfer;
  const name = escapeName(transfer.name);
  const kindIcon = isPicture(transfer) ? "picture" : kind;
  return h(
    "div.transfer",
    { class: isIncomplete(transfer) ? "incomplete" : state },
    h("div.transfer-icon", icon(isIncomplete(transfer) ? "alert" : kindIcon)),
    h(
      "div.stack",
      h(
        "button.transfer-name.truncate",
        { type: "button", title: name, onclick: () => openTransferDetails(id) },
        name,
      ),
      progress(transfer, name),
      h("p.hint.transfer-meta", h("span", progressLabel(transfer)), caption && h("span", caption)),
      updateResult([transfer]),
      handInFolder(transfer),
      problems(transfer),
    ),
    h("div.transfer-actions", actions(transfer)),
  );
}

/**
 * One recipient's part of a handout.
 * @param {Transfer} transfer
 */
export function recipientRow(transfer) {
  const name = nameOf(transfer.peer);
  return h(
    "li.recipient-row",
    { class: isIncomplete(transfer) ? "incomplete" : transfer.state },
    avatar(transfer.peer),
    h(
      "div.stack",
      h(
        "div.transfer-meta",
        h(
          "button.transfer-name.truncate",
          { type: "button", title: name, onclick: () => openTransferDetails(transfer.id) },
          name,
        ),
        h("span.hint", progressLabel(transfer)),
      ),
      progress(transfer, name),
      updateResult([transfer]),
      problems(transfer),
    ),
    h("div.transfer-actions", actions(transfer)),
  );
}

/**
 * @param {Transfer} transfer
 * @param {string} label
 */
function progress(transfer, label) {
  const { size, transferred } = transfer;
  const fraction = size === null ? null : transferred / Math.max(size, 1);
  return isActive(transfer) && progressBar(fraction, label);
}

/** @param {Transfer} transfer */
function problems(transfer) {
  const { state, error, stall, skipped, update } = transfer;
  return [
    skipped.length > 0 && h("p.warning-text", skippedLabel(transfer)),
    stallNote(stall),
    error &&
      h(
        "p",
        { class: state === "failed" ? "error-text" : "hint" },
        transferErrorMessage(error, update),
      ),
  ];
}

/** @param {Failure | null} stall */
export const stallNote = (stall) =>
  stall &&
  h(
    "p",
    { class: waitsForPerson.includes(stall.code) ? "hint" : "warning-text" },
    errorMessage(stall),
  );

/**
 * Says where a file landed that a member sent to the host, since each member has a folder.
 * @param {Transfer} transfer
 */
export function handInFolder(transfer) {
  const { path } = transfer;
  const session = store.sessions.get(transfer.session);
  if (!path || !canDownload(transfer) || !session || !isHost(session)) return null;
  const folder = escapeName(path.slice(0, path.lastIndexOf("/")));
  return h("p.hint", t("transfer.savedIn", { folder }));
}

/** @param {Stream} stream */
export function streamRow(stream) {
  const { id, name, state, transferred, bytesPerSecond, error } = stream;
  const rate = state === "open" && formatRate(bytesPerSecond);
  const cancel = () => request("POST", `streams/${id}/cancel`);
  return h(
    "div.transfer",
    { class: state },
    h("div.transfer-icon", icon("stream")),
    h(
      "div.stack",
      h("span.transfer-name.truncate", escapeName(name)),
      h(
        "p.hint.transfer-meta",
        h("span", joinWithDots([t(`stream.${state}`), formatSize(transferred), rate])),
        h("span", directionLabel(stream)),
      ),
      error && h("p.error-text", errorMessage(error)),
    ),
    h("div.transfer-actions", isActive(stream) && iconButton("close", t("common.cancel"), cancel)),
  );
}

/** @param {Transfer} transfer */
function actions(transfer) {
  /** @param {string} verb */
  const post = (verb) => () => request("POST", `transfers/${transfer.id}/${verb}`);
  if (transfer.retryable) {
    const label = t(transfer.state === "completed" ? "transfer.sendAgain" : "transfer.retry");
    // The second click of a double click would send a second copy.
    return iconButton("retry", label, ({ detail }) => detail < 2 && retry(transfer));
  }
  if (!isActive(transfer)) {
    return (
      canDownload(transfer) &&
      iconButton("download", t("transfer.download"), () => download(transfer))
    );
  }
  return [
    canPause(transfer) &&
      (transfer.state === "paused"
        ? iconButton("play", t("transfer.resume"), post("resume"))
        : iconButton("pause", t("transfer.pause"), post("pause"))),
    iconButton("close", t("common.cancel"), post("cancel")),
  ];
}

/** @param {Transfer} transfer */
export const canPause = (transfer) => isActive(transfer) && isGateway(peerOf(transfer.peer));

/** @param {Transfer} transfer */
async function retry(transfer) {
  const { id, session, peer, name } = transfer;
  const pin = pinFor(session);
  if (!pin && needsPin(transfer) && pairWith(peer)?.id === session) return promptForPin(transfer);
  await request("POST", `transfers/${id}/retry`, { pin });
  // The new transfer's row may be out of sight, far from the one that was clicked.
  showToast(t("transfer.sendingAgain", { name: escapeName(name) }));
}
