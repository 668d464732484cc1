import { request } from "../gateway/api.js";
import { soleRecipient } from "../groups/queries.js";
import { hostOnlyTerm, term } from "../groups/terms.js";
import { button, iconButton } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { t } from "../language/translate.js";
import { pinFor } from "../phones/pins.js";
import { readLocal, writeLocal } from "../state/local-storage.js";
import { nameOf, namesOf, titleOf } from "../state/queries.js";
import { renderNow, scheduleRender } from "../state/store.js";
import { pickFiles } from "../transfers/send-items.js";
import { sendToSession } from "../transfers/uploads.js";
import {
  attach,
  attachmentsView,
  discardAttachments,
  hasAttachments,
  takeAttachments,
} from "./attachments.js";
import { chosenRecipients, openRecipients } from "./recipients.js";

/** Requests are chained on this promise, so that messages arrive in the order typed. */
let sendQueue = Promise.resolve();
/**
 * The last request that has not succeeded, and its idempotency key. A retry reuses the key, so the
 * message cannot be delivered twice.
 */
let unconfirmed = { request: "", key: "" };

/** @param {string} session */
export const draftOf = (session) => readLocal(`draft.${session}`, "");

/**
 * @param {Session} session an open one
 * @param {() => void} onSend
 */
export function composer(session, onSend) {
  const { id } = session;
  const to = chosenRecipients(session);
  const host = soleRecipient(session);
  const canSubmit = () => Boolean(draftOf(id).trim()) || hasAttachments(id);
  const submit = () => {
    if (!canSubmit()) return;
    const text = draftOf(id);
    setDraft(id, "");
    const declined = sendToSession(id, takeAttachments(id), to);
    onSend();
    renderNow();
    send(id, text, to, declined);
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key === "Escape" && !isComposing(event) && hasAttachments(id)) discardAttachments(id);
  };
  /** @param {"files" | "folder"} kind */
  const pick = async (kind) => {
    sendToSession(id, await pickFiles(kind), to);
    onSend();
  };
  return h(
    "div.composer",
    { onkeydown },
    host ? hostOnlyTerm(host) : audience(session, to),
    attachmentsView(id),
    h(
      "div.composer-box",
      // Files are not part of shared history, so they need someone to go to.
      session.members.length > 0 && [
        iconButton("attach", t("send.files"), () => pick("files")),
        iconButton("folder", t("send.folder"), () => pick("folder")),
      ],
      h("textarea", {
        rows: Math.min(draftOf(id).split("\n").length, 8),
        dir: "auto",
        enterkeyhint: "send",
        "aria-label": t("composer.label"),
        "aria-describedby": hasAttachments(id) ? "attachments-summary" : null,
        placeholder: t("composer.placeholder", { name: host ? nameOf(host) : titleOf(session) }),
        value: draftOf(id),
        oninput: ({ target }) => setDraft(id, target.value),
        onkeydown: (event) => {
          if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
          event.preventDefault();
          submit();
        },
      }),
      iconButton("up", t("send.submit"), submit, {
        class: "send",
        "aria-disabled": !canSubmit(),
      }),
    ),
  );
}

/**
 * Safari ends an IME composition before the Enter that confirms it, and marks that Enter with key
 * code 229.
 * @param {KeyboardEvent} event
 */
const isComposing = (event) => event.isComposing || event.keyCode === 229;

/**
 * Whom the next message goes to, and whether others can read it later.
 * @param {Session} session
 * @param {string[]} to
 */
function audience({ id, members, history }, to) {
  const names = to.length > 0 ? namesOf(to) : t("recipients.everyone");
  return h(
    "div.audience",
    (members.length > 1 || to.length > 0) &&
      button(t("recipients.to", { names }), () => openRecipients(id), {
        class: to.length > 0 ? "recipients-button tonal" : "recipients-button ghost",
        icon: "group",
      }),
    history === "shared" && to.length === 0 && term("history", t("composer.shared")),
  );
}

/**
 * @param {string} session
 * @param {string} text
 */
function setDraft(session, text) {
  writeLocal(`draft.${session}`, text || null);
  scheduleRender();
}

/**
 * Sends the text once its files are on their way. If the user chooses not to send some, those and
 * the text go back into the composer. So does a text that fails.
 * @param {string} session
 * @param {string} text
 * @param {string[]} to
 * @param {ReturnType<typeof sendToSession>} declined
 */
function send(session, text, to, declined) {
  const restoreText = () => setDraft(session, [text, draftOf(session)].filter(Boolean).join("\n"));
  const attempt = sendQueue.then(async () => {
    const items = await declined;
    if (items.length > 0) {
      restoreText();
      attach(session, items);
    } else if (text.trim()) {
      await post(session, { text, ...(to.length > 0 && { to }), pin: pinFor(session) });
    }
  });
  sendQueue = attempt.catch(restoreText);
  return attempt.then(scheduleRender);
}

/**
 * @param {string} session
 * @param {object} body
 */
async function post(session, body) {
  const fingerprint = JSON.stringify([session, body]);
  if (unconfirmed.request !== fingerprint) {
    unconfirmed = {
      request: fingerprint,
      key: crypto.getRandomValues(new Uint32Array(4)).join("-"),
    };
  }
  await request("POST", `sessions/${session}/messages`, body, {
    "Idempotency-Key": unconfirmed.key,
  });
  unconfirmed = { request: "", key: "" };
}
