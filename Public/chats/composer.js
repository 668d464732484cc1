import { request } from "../gateway/api.js";
import { button, iconButton } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { formatList } from "../language/formats.js";
import { t } from "../language/translate.js";
import { nameOf, titleOf } from "../state/queries.js";
import { save, saved } from "../state/saved.js";
import { changed, drawNow } from "../state/store.js";
import { pickFiles } from "../transfers/parcels.js";
import { sendToSession } from "../transfers/uploads.js";
import { chosenRecipients, openRecipients } from "./recipients.js";

/** Messages go one after another, so that they arrive in the order in which they were typed. */
let sending = Promise.resolve();
/** A message whose answer never came. Sent again under the same key, it cannot arrive twice. */
let unconfirmed = { request: "", key: "" };

/** @param {string} session */
export const draftOf = (session) => saved(`draft.${session}`, "");

/**
 * @param {Session} session an open one, with members
 * @param {() => void} onSend
 */
export function composer(session, onSend) {
  const { id } = session;
  const to = chosenRecipients(session);
  const audience = to.length > 0 ? formatList(to.map(nameOf)) : t("recipients.everyone");
  const submit = () => {
    const text = draftOf(id);
    if (!text.trim()) return;
    setDraft(id, "");
    onSend();
    drawNow();
    send(id, text, to);
  };
  /** @param {"files" | "folder"} kind */
  const pick = async (kind) => {
    sendToSession(id, await pickFiles(kind), to);
    onSend();
  };
  return h(
    "div.composer",
    (session.members.length > 1 || to.length > 0) &&
      button(t("recipients.to", { names: audience }), () => openRecipients(id), {
        class: to.length > 0 ? "audience soft" : "audience quiet",
        icon: "group",
      }),
    h(
      "div.composer-box",
      iconButton("attach", t("send.files"), () => pick("files")),
      iconButton("folder", t("send.folder"), () => pick("folder")),
      h("textarea", {
        rows: Math.min(draftOf(id).split("\n").length, 8),
        dir: "auto",
        enterkeyhint: "send",
        "aria-label": t("composer.label"),
        placeholder: t("composer.placeholder", { name: titleOf(session) }),
        value: draftOf(id),
        oninput: ({ target }) => setDraft(id, target.value),
        onkeydown: (event) => {
          // Safari ends a composition just before the Enter that confirms it, and tells by code 229.
          const isComposing = event.isComposing || event.keyCode === 229;
          if (event.key !== "Enter" || event.shiftKey || isComposing) return;
          event.preventDefault();
          submit();
        },
      }),
      iconButton("up", t("send.submit"), submit, {
        class: "send",
        "aria-disabled": !draftOf(id).trim(),
      }),
    ),
  );
}

/**
 * @param {string} session
 * @param {string} text
 */
function setDraft(session, text) {
  save(`draft.${session}`, text || null);
  changed();
}

/**
 * @param {string} session
 * @param {string} text
 * @param {string[]} to
 */
function send(session, text, to) {
  const attempt = sending.then(() => post(session, to.length > 0 ? { text, to } : { text }));
  // What was not sent goes back into the box.
  sending = attempt.catch(() =>
    setDraft(session, [text, draftOf(session)].filter(Boolean).join("\n")),
  );
  return attempt.then(changed);
}

/**
 * @param {string} session
 * @param {object} body
 */
async function post(session, body) {
  const identity = JSON.stringify([session, body]);
  if (unconfirmed.request !== identity) {
    unconfirmed = { request: identity, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  }
  await request("POST", `sessions/${session}/messages`, body, {
    "Idempotency-Key": unconfirmed.key,
  });
  unconfirmed = { request: "", key: "" };
}
