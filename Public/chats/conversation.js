import { get, ignoreAbsence } from "../gateway/api.js";
import { avatar } from "../interface/avatar.js";
import { button, iconButton, searchField } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { startChat } from "../invitations/inviting.js";
import { dotted, formatList } from "../language/formats.js";
import { t } from "../language/translate.js";
import { nameOf, titleOf } from "../state/queries.js";
import { route, setQuery } from "../state/route.js";
import { adopt, drawNow, state } from "../state/store.js";
import { dropTarget } from "../transfers/dropping.js";
import { sendToSession } from "../transfers/uploads.js";
import { composer } from "./composer.js";
import { erase, memberStatus, openChatDetails } from "./details.js";
import { openInviteToGroup } from "./groups.js";
import { chosenRecipients } from "./recipients.js";
import { Search } from "./search.js";
import { Timeline } from "./timeline.js";

/** @param {Session} session */
export const sessionAvatar = ({ kind, members }) =>
  kind === "pair" && members.length > 0
    ? avatar(members[0].id)
    : h("span.group-mark", icon("group"));

/** The chat that is open. */
export class Conversation {
  /**
   * @param {string} id
   * @param {string | null} target a message to start at
   */
  constructor(id, target) {
    this.id = id;
    this.target = target;
    this.timeline = new Timeline(id, target);
    this.search = new Search(id);
    if (state.olderTransfersBefore) readTransfers(id).catch(ignoreAbsence);
  }

  /** @param {Session} session */
  view(session) {
    const words = route.query.get("q");
    const isSearching = Boolean(words?.trim());
    const canSend = session.state === "open" && session.members.length > 0;
    const showLatest = () => this.timeline.showLatest();
    const to = chosenRecipients(session);
    const audience = to.length > 0 ? formatList(to.map(nameOf)) : titleOf(session);
    const drop = dropTarget(audience, (parcels) => {
      sendToSession(session.id, parcels, to);
      showLatest();
    });
    if (isSearching) this.timeline.isFollowing = true;
    return h(
      "section.conversation",
      { key: `${session.id}-${this.target}`, "aria-label": titleOf(session), ...(canSend && drop) },
      words === null ? header(session) : searchHeader(words),
      isSearching
        ? h("div.timeline-frame", { key: "results" }, this.search.view(words?.trim() ?? ""))
        : this.timeline.view(session),
      absence(session),
      canSend ? composer(session, showLatest) : closedFooter(session),
    );
  }
}

/**
 * The store holds only the latest transfers of all chats together.
 * @param {string} session
 */
async function readTransfers(session) {
  /** @type {Page<Transfer>} */
  const { items } = await get("transfers", { session, before: "end", limit: 1000 });
  for (const transfer of items) adopt(state.transfers, transfer);
}

/** @param {Session} session */
function header(session) {
  const startSearch = () => {
    setQuery({ q: "" });
    drawNow();
    /** @type {HTMLElement | null} */ (
      document.querySelector(".conversation [type=search]")
    )?.focus();
  };
  return h(
    "div.conversation-header.who",
    h("a.icon-button.back", { href: "#/chats", "aria-label": t("chat.back") }, icon("back")),
    sessionAvatar(session),
    h("div.stack", h("h2.clip", titleOf(session)), subtitle(session)),
    iconButton("search", t("search.label"), startSearch),
    iconButton("more", t("chat.details"), () => openChatDetails(session.id)),
  );
}

/** @param {string} words */
function searchHeader(words) {
  const stop = () => {
    setQuery({});
    drawNow();
    document.querySelector("textarea")?.focus();
  };
  return h(
    "div.conversation-header.who",
    {
      key: "search",
      onkeydown: (event) => (event.key === "Escape" && !event.isComposing ? stop() : undefined),
    },
    searchField(t("search.label"), words, (q) => setQuery({ q })),
    iconButton("close", t("search.close"), stop),
  );
}

/** @param {Session} session */
function subtitle({ kind, state: phase, members }) {
  if (phase === "ended") return h("p.hint", t("chat.ended"));
  if (kind === "pair" && members.length > 0) return memberStatus(members[0]);
  const connected = members.filter((member) => member.state === "connected").length;
  const present = members.length > 0 && t("chat.connectedCount", { count: connected + 1 });
  return h("p.hint", dotted([t("chat.memberCount", { count: members.length + 1 }), present]));
}

/** @param {Session} session */
function absence({ state: phase, members }) {
  const absent = members.filter((member) => member.state !== "connected");
  if (phase !== "open" || absent.length === 0) return null;
  const names = absent.slice(0, 3).map(({ id }) => nameOf(id));
  if (absent.length > 3) names.push(t("send.more", { count: absent.length - 3 }));
  return h(
    "p.absence",
    icon("clock"),
    t("chat.absent", { names: formatList(names), count: absent.length }),
  );
}

/** @param {Session} session */
function closedFooter(session) {
  const { id, kind, members } = session;
  if (session.state === "open") {
    return h(
      "div.closed",
      h("p.hint", t("group.alone")),
      button(t("group.invite"), () => openInviteToGroup(id), { icon: "plus", class: "primary" }),
    );
  }
  return h(
    "div.closed",
    kind === "pair" &&
      members.length > 0 &&
      button(t("chat.again"), () => startChat(members[0].id), { class: "primary" }),
    button(t("erase.verb"), () => erase(session), { class: "wary" }),
  );
}
