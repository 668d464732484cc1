// How each row of a conversation looks.

import { avatar } from "../interface/avatar.js";
import { copyButton } from "../interface/clipboard.js";
import { button } from "../interface/controls.js";
import { openDialog } from "../interface/dialog.js";
import { h, memo } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { visibleProse, withLinks } from "../interface/text.js";
import {
  dayOf,
  dotted,
  formatClock,
  formatDay,
  formatList,
  formatMoment,
} from "../language/formats.js";
import { explain, locale, t } from "../language/translate.js";
import { me, nameOf } from "../state/queries.js";
import { hasPreview, preview } from "../transfers/previews.js";
import { counterpart, transferRow } from "../transfers/rows.js";
import { previewOf } from "./activity.js";
import { describeEnding, describeNotice } from "./notices.js";

/** @typedef {import("./entries.js").Entry} Entry */

/** Rows of one author that are closer than this read as one run. */
const runMs = 5 * 60_000;
/** A message may hold a mebibyte, which would make every frame slow. */
const shownCharacters = 4000;

/**
 * @param {Session} session
 * @param {Entry[]} entries
 * @param {string} target the key of the row to point out
 */
export function timelineRows(session, entries, target) {
  return entries.flatMap((entry, index) => {
    const previous = entries[index - 1];
    const startsDay = !previous || dayOf(previous.time) !== dayOf(entry.time);
    const startsRun =
      startsDay || previous.author !== entry.author || entry.time - previous.time > runMs;
    const view = row(session, entry, startsRun, entry.key === target);
    return startsDay
      ? [h("p.day", { key: `day-${entry.key}` }, formatDay(entry.time)), view]
      : [view];
  });
}

export const beginning = () => h("p.notice.beginning", icon("lock"), t("chat.beginning"));

/** @param {Session} session */
export function ending(session) {
  if (session.state === "open") return null;
  const time = session.endedAt && formatMoment(Date.parse(session.endedAt));
  return h("p.notice.ending", dotted([describeEnding(session), time]));
}

/**
 * @param {Session} session
 * @param {Entry} entry
 * @param {boolean} startsRun
 * @param {boolean} isTarget
 */
function row(session, entry, startsRun, isTarget) {
  const { key, time, author } = entry;
  if ("notice" in entry) {
    return h("p.entry.notice", { key }, dotted([describeNotice(entry.notice), formatClock(time)]));
  }
  const isOwn = author === me().id;
  const name = author && nameOf(author);
  const subject = "message" in entry ? entry.message : entry.transfer;
  const showsPicture = "transfer" in entry && hasPreview(entry.transfer);
  return memo(key, [subject, session, startsRun, name, showsPicture, locale()], () => {
    const classes = [isOwn ? "own" : "theirs", startsRun && "starts-run", isTarget && "target"];
    const isNamed = startsRun && !isOwn && session.kind === "group";
    return h(
      "div.entry",
      { class: classes.filter(Boolean).join(" "), "data-key": key },
      startsRun && !isOwn && author && avatar(author),
      h("span", { class: isNamed ? "author" : "unseen" }, name),
      "message" in entry
        ? bubble(session, entry.message, time)
        : attachment(session, entry.transfer, time),
    );
  });
}

/**
 * @param {Session} session
 * @param {Transfer} transfer
 * @param {number} time
 */
function attachment({ kind }, transfer, time) {
  const to = kind === "group" && transfer.direction === "outgoing" && counterpart(transfer);
  return h(
    "div.attachment",
    hasPreview(transfer) && preview(transfer),
    transferRow(transfer, dotted([to, formatClock(time)])),
  );
}

/**
 * @param {Session} session
 * @param {Message} message
 * @param {number} time
 */
function bubble(session, message, time) {
  const { text, data, delivery, errors } = message;
  const recipients = Object.keys(delivery ?? {});
  const isAside =
    delivery && session.kind === "group" && recipients.length < session.members.length;
  return [
    h(
      "div.bubble-line",
      h(
        "div.bubble",
        text === null ? h("p.binary", previewOf(message)) : prose(text),
        h(
          "span.stamp",
          h("time", { title: formatMoment(time) }, formatClock(time)),
          delivery && deliveryMark(delivery),
        ),
      ),
      copyButton(text ?? data ?? "", t("message.copy")),
    ),
    isAside &&
      h("p.hint.aside", t("transfer.outgoing", { name: formatList(recipients.map(nameOf)) })),
    ...Object.entries(errors ?? {}).map(([peer, failure]) =>
      h("p.refusal", t("message.failedFor", { name: nameOf(peer), cause: explain(failure) })),
    ),
  ];
}

/** @param {string} text */
function prose(text) {
  if (text.length <= shownCharacters) return h("p.prose", { dir: "auto" }, withLinks(text));
  const showAll = () => {
    const whole = visibleProse(text);
    openDialog(() => ({
      title: t("message.whole"),
      body: h("p.prose", { dir: "auto" }, whole),
      props: { class: "viewer" },
    }));
  };
  // Without links, since the cut might fall inside one.
  return h(
    "div",
    h("p.prose", { dir: "auto" }, `${visibleProse(text.slice(0, shownCharacters))}…`),
    button(t("message.showAll"), showAll),
  );
}

/** @param {NonNullable<Message["delivery"]>} delivery */
function deliveryMark(delivery) {
  const states = Object.values(delivery);
  const worst =
    /** @type {const} */ (["failed", "queued"]).find((one) => states.includes(one)) ?? "delivered";
  const label = t(`message.${worst}`);
  const each = Object.entries(delivery).map(([peer, one]) =>
    dotted([nameOf(peer), t(`message.${one}`)]),
  );
  const delivered = states.filter((one) => one === "delivered").length;
  return h(
    "span.delivery",
    { class: worst, role: "img", "aria-label": label, title: each.join("\n") },
    icon(
      /** @type {const} */ ({ failed: "alert", queued: "clock", delivered: "delivered" })[worst],
    ),
    worst !== "delivered" && states.length > 1 && `${delivered}/${states.length}`,
  );
}
