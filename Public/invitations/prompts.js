// Invitations float above every page. They never take the focus: a key press that was meant for
// a chat must not let a stranger in.

import { gatewayNow } from "../gateway/api.js";
import { avatar } from "../interface/avatar.js";
import { button, choice, iconButton } from "../interface/controls.js";
import { closeDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { visible, visibleProse } from "../interface/text.js";
import { formatCountdown, formatList } from "../language/formats.js";
import { explain, t } from "../language/translate.js";
import { nameOf, pendingInvitations, shortId } from "../state/queries.js";
import { changed, state } from "../state/store.js";
import { accept, dismiss, openChat, outcomes, turnDown } from "./inviting.js";

const shownAtOnce = 3;

/** The invitations whose "trust" box is ticked. */
const trusting = new Set();

export function offerInvitationShortcut() {
  addEventListener("keydown", (event) => {
    const prompt = document.querySelector(".prompt");
    if (!event.altKey || event.code !== "KeyI" || !(prompt instanceof HTMLElement)) return;
    event.preventDefault();
    closeDialog();
    prompt.focus();
  });
  // The countdowns.
  setInterval(() => state.invitations.size > 0 && changed(), 500);
}

export function invitationPrompts() {
  const all = [...pendingInvitations("incoming"), ...pendingInvitations("outgoing")];
  // While the gateway is away they cannot be answered, and may well be over.
  const pending = state.connection === "live" ? all : [];
  const hidden = pending.length - shownAtOnce;
  return h(
    "section.prompts",
    { "aria-label": t("invitation.region"), "aria-live": "polite" },
    pending.slice(0, shownAtOnce).map(prompt),
    hidden > 0 && h("p.prompts-more.on-deep", t("invitation.more", { count: hidden })),
    [...outcomes.values()].map(outcome),
  );
}

/** @param {Invitation} invitation */
export function invitationHeadline({ direction, kind, peer, sessionName }) {
  const name = nameOf(peer);
  if (direction === "outgoing") return t("invitation.waiting", { name });
  if (kind === "pair") return t("invitation.toPair", { name });
  if (!sessionName) return t("invitation.toSomeGroup", { name });
  return t("invitation.toGroup", { name, group: visible(sessionName) });
}

/** @param {Invitation} invitation */
function prompt(invitation) {
  const { id, peer, direction, code } = invitation;
  const isIncoming = direction === "incoming";
  return h(
    "div.prompt.on-deep",
    {
      key: id,
      class: direction,
      role: isIncoming ? "alertdialog" : "group",
      "aria-labelledby": `title-${id}`,
      "aria-keyshortcuts": "Alt+I",
      tabindex: -1,
    },
    h(
      "div.who",
      avatar(peer),
      h(
        "div.stack",
        h("h2", { id: `title-${id}` }, invitationHeadline(invitation)),
        h("code.hint", shortId(peer)),
      ),
      countdown(invitation),
    ),
    isIncoming && particulars(invitation),
    h(
      "div.code-check",
      h("strong.code", code ? `${code.slice(0, 3)} ${code.slice(3)}` : "··· ···"),
      h("p.hint", t(code ? "invitation.compare" : "invitation.reaching")),
    ),
    isIncoming
      ? answers(invitation)
      : h(
          "div.buttons.end",
          button(t("common.cancel"), () => turnDown(invitation, "cancel")),
        ),
  );
}

/** @param {Invitation} invitation */
function particulars({ context, members }) {
  const names = formatList(members.map((member) => visible(member.name)));
  return [
    context && h("blockquote.prose", { dir: "auto", tabindex: 0 }, visibleProse(context)),
    names && h("p.hint", t("invitation.members", { names })),
  ];
}

/** @param {Invitation} invitation */
function answers(invitation) {
  const { id } = invitation;
  /**
   * The second half of a double click would land on the next invitation.
   * @param {() => unknown} answer
   */
  const once = (answer) => (/** @type {MouseEvent} */ event) => event.detail < 2 && answer();
  const onchange = () => trusting.delete(id) || trusting.add(id);
  return [
    h("p.hint", t("invitation.consent")),
    choice({ type: "checkbox", checked: trusting.has(id), onchange }, t("invitation.trust")),
    h(
      "div.buttons",
      button(
        t("invitation.accept"),
        once(() => accept(invitation, trusting.has(id))),
        { class: "primary grow" },
      ),
      button(
        t("invitation.decline"),
        once(() => turnDown(invitation, "decline")),
      ),
      button(
        t("peer.block"),
        once(() => turnDown(invitation, "block")),
        { class: "quiet" },
      ),
    ),
  ];
}

/** @param {Invitation} invitation */
function countdown({ createdAt, expiresAt }) {
  const end = Date.parse(expiresAt);
  const left = Math.max(0, end - gatewayNow());
  return h(
    "div.countdown",
    { role: "timer", "aria-live": "off", "--left": left / (end - Date.parse(createdAt)) },
    formatCountdown(Math.ceil(left / 1000)),
  );
}

/** @param {Invitation} invitation */
function outcome({ id, peer, session, direction, state: ending, error }) {
  const missed = direction === "incoming" && ending === "expired";
  const key = missed ? "missed" : /** @type {Exclude<typeof ending, "pending">} */ (ending);
  return h(
    "div.outcome.on-deep",
    { key: `outcome-${id}` },
    avatar(peer),
    h(
      "div.stack",
      h("strong", t(`invitation.${key}`, { name: nameOf(peer) })),
      error && h("p.hint", explain(error)),
    ),
    ending === "accepted" && button(t("peer.openChat"), () => openChat(session)),
    iconButton("close", t("common.dismiss"), () => dismiss(id)),
  );
}
