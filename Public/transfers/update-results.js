// What completed updates did, on cards and in notifications.

import { h } from "../interface/dom.js";
import { joinWithDots } from "../language/formats.js";
import { errorMessage, t } from "../language/translate.js";
import { isActive } from "../state/queries.js";
import { isDelivered } from "./handouts.js";

/**
 * The lines that a card shows for its transfers.
 * @param {Transfer[]} transfers
 */
export function updateResult(transfers) {
  const [summary, conflicts] = updateLabels(transfers);
  return [summary && h("p.hint", summary), conflicts && h("p.warning-text", conflicts)];
}

/**
 * The summary and the conflicts, once all transfers have settled and if one was an update. There is
 * no summary if it differs between peers, since a sum would count a file once for each.
 * @param {Transfer[]} transfers of one direction
 * @returns {(string | false)[]}
 */
export function updateLabels(transfers) {
  const isUpdated = transfers.some(({ update, state }) => update && state === "completed");
  if (!isUpdated || transfers.some(isActive)) return [];
  const summaries = [...Map.groupBy(transfers, ({ peer }) => peer).values()].map(summarize);
  const count = total(transfers, "conflicts");
  return [
    new Set(summaries).size === 1 && summaries[0],
    count > 0 && t(`update.conflicts.${transfers[0].direction}`, { count }),
  ];
}

/**
 * Such as "3 files sent · 9,997 unchanged · 2 earlier versions kept".
 * @param {Transfer[]} transfers of one peer
 */
function summarize(transfers) {
  const completed = transfers.filter(({ state }) => state === "completed");
  const unchanged = total(completed, "unchanged");
  const replaced = total(completed, "replaced");
  const sent = total(completed, "files") - unchanged;
  if (sent + replaced === 0 && transfers.every(isDelivered)) return t("update.upToDate");
  return joinWithDots([
    sent > 0 && t(`update.${transfers[0].direction}`, { count: sent }),
    unchanged > 0 && t("update.unchanged", { count: unchanged }),
    replaced > 0 && t("update.replaced", { count: replaced }),
  ]);
}

/**
 * @param {Transfer[]} transfers
 * @param {"files" | "unchanged" | "replaced" | "conflicts"} field
 */
const total = (transfers, field) => transfers.reduce((sum, one) => sum + (one[field] ?? 0), 0);

/**
 * Like `errorMessage`, but it says what to do about a receiver that is too old for updates.
 * @param {Failure} failure
 * @param {boolean} isUpdate
 */
export const transferErrorMessage = (failure, isUpdate) =>
  isUpdate && failure.code === "peer_too_old" ? t("update.tooOld") : errorMessage(failure);
