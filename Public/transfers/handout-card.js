// A handout as one card, on the Transfers page and in a chat.

import { iconButton, progressBar } from "../interface/controls.js";
import { h, memo } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { escapeName } from "../interface/text.js";
import { collator, formatSize, joinWithDots } from "../language/formats.js";
import { locale, t } from "../language/translate.js";
import { isActive, nameOf } from "../state/queries.js";
import {
  cancelActive,
  cancelRestButton,
  disclosureButton,
  expanded,
  retryFailedButton,
} from "./bulk-actions.js";
import { confirmDeleteTransfers } from "./deletion.js";
import { handoutSummary, isDelivered, overallFraction, overallState } from "./handouts.js";
import { isPicture } from "./previews.js";
import { canPause, recipientRow } from "./rows.js";
import { updateResult } from "./update-results.js";

/** @typedef {import("./handouts.js").Handout} Handout */

/**
 * @param {Handout} handout
 * @param {string} caption extra text beside the summary, such as the time
 * @param {boolean} [opensByItself] whether its rows show until all recipients have the file
 */
export function handoutCard(handout, caption, opensByItself = true) {
  const { id, first, transfers, attempts } = handout;
  const name = escapeName(first.name);
  const isUnderWay = transfers.some(isActive);
  const isExpanded = expanded.get(id) ?? (opensByItself && !transfers.every(isDelivered));
  return h(
    "div.handout",
    { role: "group", "aria-label": name },
    h(
      "div.transfer",
      { class: overallState(transfers) },
      h("div.transfer-icon", icon(isPicture(first) ? "picture" : first.kind)),
      h(
        "div.stack",
        h("span.transfer-name.truncate", { title: name }, name),
        isUnderWay && progressBar(overallFraction(transfers), name),
        h(
          "p.hint.transfer-meta",
          h("span", handoutSummary(handout)),
          h("span", joinWithDots([first.size !== null && formatSize(first.size), caption])),
        ),
        !isExpanded && updateResult(transfers),
      ),
      !isUnderWay &&
        iconButton("erase", t("delete.transfer"), () => confirmDeleteTransfers(attempts)),
    ),
    h(
      "div.buttons",
      disclosureButton(t("handout.recipients"), id, isExpanded),
      isUnderWay && cancelRestButton(() => cancelActive(transfers)),
      retryFailedButton(transfers, name),
    ),
    isExpanded && recipientList(transfers),
  );
}

/** @param {Transfer[]} transfers */
function recipientList(transfers) {
  /** @param {Transfer} transfer */
  const rank = (transfer) => (transfer.state === "failed" ? 0 : isDelivered(transfer) ? 2 : 1);
  const rows = transfers
    .toSorted((a, b) => rank(a) - rank(b) || collator().compare(nameOf(a.peer), nameOf(b.peer)))
    .map((transfer) =>
      memo(transfer.id, [transfer, nameOf(transfer.peer), canPause(transfer), locale()], () =>
        recipientRow(transfer),
      ),
    );
  return h("ul.recipient-rows", { "aria-label": t("handout.recipients") }, rows);
}
