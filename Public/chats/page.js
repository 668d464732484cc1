import { badge, button, emptyState } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { visibleProse } from "../interface/text.js";
import { formatRecent } from "../language/formats.js";
import { t } from "../language/translate.js";
import { onEvent, onSnapshot } from "../state/events.js";
import { me, nameOf, titleOf } from "../state/queries.js";
import { route } from "../state/route.js";
import { state } from "../state/store.js";
import { activities, previewOf } from "./activity.js";
import { draftOf } from "./composer.js";
import { Conversation, sessionAvatar } from "./conversation.js";
import { openNewGroup } from "./groups.js";
import { describeEnding } from "./notices.js";

/** @typedef {import("./activity.js").Activity} Activity */

/** @type {Conversation | null} */
let conversation = null;

export function followConversation() {
  onSnapshot(() => state.sessions.has(conversation?.id ?? "") && conversation?.timeline.refresh());
  onEvent(({ subject, change, data }) => {
    if (subject !== "message" || data.session !== conversation?.id) return;
    const { history, isFollowing } = conversation.timeline;
    history.take(data, change !== "updated", isFollowing);
  });
}

export function closeConversation() {
  conversation = null;
}

export function chatsPage() {
  const rows = [...activities()]
    .map(([id, activity]) => ({
      session: /** @type {Session} */ (state.sessions.get(id)),
      activity,
    }))
    .sort(
      (a, b) =>
        Number(isEnded(a.session)) - Number(isEnded(b.session)) ||
        b.activity.time - a.activity.time,
    )
    .map(({ session, activity }) => chatRow(session, activity));
  return h(
    "div.chats",
    { class: rows.length === 0 && "no-chats" },
    h(
      "div.chat-list",
      h(
        "header.page-header",
        h("h1", t("page.chats")),
        button(t("group.new"), openNewGroup, { icon: "plus" }),
      ),
      h("ul", { "aria-label": t("page.chats") }, rows),
    ),
    openConversation() ?? placeholder(rows.length > 0),
  );
}

/** @param {Session} session */
const isEnded = (session) => session.state === "ended";

function openConversation() {
  const session = state.sessions.get(route.id);
  const target = route.query.get("at")?.replace(/\W/g, "") || null;
  if (!session) conversation = null;
  else if (conversation?.id !== session.id || conversation.target !== target) {
    conversation = new Conversation(session.id, target);
  }
  return session && conversation?.view(session);
}

/** @param {boolean} hasChats */
function placeholder(hasChats) {
  const toNearby = h("a.button.primary", { href: "#/nearby" }, t("common.findPeers"));
  const toList = h("a.button", { href: "#/chats" }, t("chat.back"));
  if (route.id) return emptyState("chats", t("chats.goneTitle"), t("chats.gone"), toList);
  if (hasChats) return emptyState("chats", t("chats.pickTitle"), t("chats.pick"));
  return emptyState("chats", t("chats.emptyTitle"), t("chats.empty"), toNearby);
}

/**
 * @param {Session} session
 * @param {Activity} activity
 */
function chatRow(session, { time, unread, latest }) {
  const { id } = session;
  return h(
    "li",
    { key: id },
    h(
      "a.chat-row.who",
      {
        href: `#/chats/${id}`,
        class: session.state,
        "aria-current": id === route.id ? "true" : null,
      },
      sessionAvatar(session),
      h(
        "div.stack",
        h("div.line", h("strong.clip", titleOf(session)), h("time.hint", formatRecent(time))),
        h("div.line", h("span.hint.clip", lastLine(session, latest)), badge(unread)),
      ),
    ),
  );
}

/**
 * @param {Session} session
 * @param {Activity["latest"]} latest
 */
function lastLine(session, latest) {
  if (isEnded(session)) return describeEnding(session);
  const draft = session.id !== route.id && visibleProse(draftOf(session.id).slice(0, 100));
  if (draft) return [h("em.caution", t("chats.draft")), " ", draft];
  if (!latest) return t("chats.nothingYet");
  const text = previewOf(latest);
  const isOwn = "from" in latest ? latest.from === me().id : latest.direction === "outgoing";
  if (isOwn) return t("chats.said", { name: t("mesh.you"), text });
  const name = nameOf("from" in latest ? latest.from : latest.peer);
  return session.kind === "group" ? t("chats.said", { name, text }) : text;
}
