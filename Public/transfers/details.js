import { copyable } from "../interface/clipboard.js";
import { button, definitionList } from "../interface/controls.js";
import { openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { escapeName } from "../interface/text.js";
import { formatDateTime, joinWithDots } from "../language/formats.js";
import { t } from "../language/translate.js";
import { isActive } from "../state/queries.js";
import { state } from "../state/store.js";
import { confirmDeleteTransfers } from "./deletion.js";
import { directionLabel, progressLabel } from "./labels.js";
import { skippedLabel, skippedRows } from "./skipped.js";
import { transferErrorMessage, updateResult } from "./update-results.js";

/** @param {string} id */
export function openTransferDetails(id) {
  openDialog(() => {
    const transfer = state.transfers.get(id);
    if (!transfer) return null;
    const { name, createdAt, path, sha256, skipped, error, update } = transfer;
    const body = [
      h("p", joinWithDots([progressLabel(transfer), directionLabel(transfer)])),
      updateResult([transfer]),
      error && h("p.error-text", transferErrorMessage(error, update)),
      definitionList([
        [t("transfer.started"), formatDateTime(Date.parse(createdAt))],
        [t("transfer.path"), path && copyable(path)],
        ["SHA-256", sha256 && copyable(sha256)],
        [skippedLabel(transfer), skipped.length > 0 && skippedRows(transfer)],
      ]),
      !isActive(transfer) &&
        h(
          "div.buttons",
          button(t("delete.transfer"), () => confirmDeleteTransfers([transfer]), {
            icon: "erase",
            class: "danger-text",
          }),
        ),
    ];
    return { title: escapeName(name), body };
  });
}
