import { copyable } from "../interface/clipboard.js";
import { facts } from "../interface/controls.js";
import { openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { visible } from "../interface/text.js";
import { dotted, formatMoment } from "../language/formats.js";
import { explain, t, translatedCode } from "../language/translate.js";
import { state } from "../state/store.js";
import { counterpart, progressOf } from "./rows.js";

/** @param {string} id */
export function openTransferDetails(id) {
  openDialog(() => {
    const transfer = state.transfers.get(id);
    if (!transfer) return null;
    const { name, createdAt, path, sha256, skipped, error } = transfer;
    const leftOut = skipped.map(({ path, reason }) =>
      h("p", h("code", visible(path)), " ", h("span.hint", translatedCode(reason) ?? reason)),
    );
    const body = [
      h("p", dotted([progressOf(transfer), counterpart(transfer)])),
      error && h("p.refusal", explain(error)),
      facts([
        [t("transfer.started"), formatMoment(Date.parse(createdAt))],
        [t("transfer.path"), path && copyable(path)],
        ["SHA-256", sha256 && copyable(sha256)],
        [t("transfer.skipped", { count: skipped.length }), leftOut.length > 0 && leftOut],
      ]),
    ];
    return { title: visible(name), body };
  });
}
