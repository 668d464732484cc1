// A transfer or a stream as one row, on the Transfers page and in a chat.

import { request } from "../gateway/api.js";
import { iconButton, progressBar } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { visible } from "../interface/text.js";
import { dotted, formatRate, formatSize, formatTimeLeft } from "../language/formats.js";
import { explain, t } from "../language/translate.js";
import { isUnderWay, nameOf } from "../state/queries.js";
import { openTransferDetails } from "./details.js";
import { canDownload, download, isPicture } from "./previews.js";

/**
 * @param {Transfer} transfer
 * @param {string} caption whatever its place does not already tell
 */
export function transferRow(transfer, caption) {
  const { id, kind, state, size, transferred, error, skipped } = transfer;
  const name = visible(transfer.name);
  const fraction = size === null ? null : transferred / Math.max(size, 1);
  return h(
    "div.transfer",
    { class: state },
    h("div.transfer-mark", icon(isPicture(transfer) ? "picture" : kind)),
    h(
      "div.stack",
      h(
        "button.transfer-name.clip",
        { type: "button", title: name, onclick: () => openTransferDetails(id) },
        name,
      ),
      isUnderWay(transfer) && progressBar(fraction, name),
      h("p.hint.transfer-facts", h("span", progressOf(transfer)), caption && h("span", caption)),
      skipped.length > 0 && h("p.caution", t("transfer.skipped", { count: skipped.length })),
      error && h("p", { class: state === "failed" ? "refusal" : "hint" }, explain(error)),
    ),
    h("div.transfer-actions", actions(transfer)),
  );
}

/** @param {Stream} stream */
export function streamRow(stream) {
  const { id, name, state, transferred, bytesPerSecond, error } = stream;
  const rate = state === "open" && formatRate(bytesPerSecond);
  const cancel = () => request("POST", `streams/${id}/cancel`);
  return h(
    "div.transfer",
    { class: state },
    h("div.transfer-mark", icon("stream")),
    h(
      "div.stack",
      h("span.transfer-name.clip", visible(name)),
      h(
        "p.hint.transfer-facts",
        h("span", dotted([t(`stream.${state}`), formatSize(transferred), rate])),
        h("span", counterpart(stream)),
      ),
      error && h("p.refusal", explain(error)),
    ),
    h(
      "div.transfer-actions",
      isUnderWay(stream) && iconButton("close", t("common.cancel"), cancel),
    ),
  );
}

/** @param {Transfer | Stream} item */
export const counterpart = ({ direction, peer }) =>
  t(`transfer.${direction}`, { name: nameOf(peer) });

/** @param {Transfer} transfer */
export function progressOf({ state, direction, kind, files, size, transferred, bytesPerSecond }) {
  const whole = formatSize(size ?? transferred);
  const part = size === null ? whole : t("transfer.part", { part: formatSize(transferred), whole });
  if (state === "running") {
    const isMoving = bytesPerSecond > 0;
    const left = isMoving && size !== null && formatTimeLeft((size - transferred) / bytesPerSecond);
    return dotted([part, isMoving && formatRate(bytesPerSecond), left]);
  }
  const ending = direction === "incoming" ? "received" : "delivered";
  return dotted([
    t(`transfer.${state === "completed" ? ending : state}`),
    state === "paused" ? part : whole,
    kind === "folder" && t("transfer.files", { count: files }),
  ]);
}

/** @param {Transfer} transfer */
function actions(transfer) {
  /** @param {string} verb */
  const ask = (verb) => () => request("POST", `transfers/${transfer.id}/${verb}`);
  if (!isUnderWay(transfer)) {
    return (
      canDownload(transfer) &&
      iconButton("download", t("transfer.download"), () => download(transfer))
    );
  }
  return [
    transfer.state === "paused"
      ? iconButton("play", t("transfer.resume"), ask("resume"))
      : iconButton("pause", t("transfer.pause"), ask("pause")),
    iconButton("close", t("common.cancel"), ask("cancel")),
  ];
}
