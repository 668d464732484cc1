// The frame around every page.

import { totalUnread } from "../chats/activity.js";
import { chatsPage, closeConversation } from "../chats/page.js";
import { connect } from "../gateway/connection.js";
import { avatar } from "../interface/avatar.js";
import { badge, button, toggle } from "../interface/controls.js";
import { closeDialog, dialogView } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { toastsView } from "../interface/toasts.js";
import { invitationPrompts } from "../invitations/prompts.js";
import { t } from "../language/translate.js";
import { nearbyPage } from "../nearby/page.js";
import { referencePage } from "../reference/page.js";
import { changeSettings } from "../settings/changing.js";
import { settingsPage } from "../settings/page.js";
import { isUnderWay, me, nameOf, pendingInvitations, shortId } from "../state/queries.js";
import { route } from "../state/route.js";
import { state } from "../state/store.js";
import { transfersPage } from "../transfers/page.js";
import { uploadsView } from "../transfers/uploads.js";
import { lockScreen, waitingScreen } from "./screens.js";

const pages = {
  nearby: nearbyPage,
  chats: chatsPage,
  transfers: transfersPage,
  settings: settingsPage,
  api: referencePage,
};

/** @typedef {keyof typeof pages} PageName */

const pageNames = /** @type {PageName[]} */ (Object.keys(pages));
const currentPage = () => pageNames.find((name) => name === route.page) ?? "nearby";

export function shell() {
  if (state.connection === "locked") return lockScreen();
  if (!state.self) return waitingScreen();
  const page = currentPage();
  if (page !== "chats") closeConversation();
  return h(
    "div.shell",
    { key: "shell", class: page === "chats" && route.id && "in-conversation" },
    button(t("shell.skip"), focusPage, { class: "skip primary" }),
    invitationPrompts(),
    sidebar(page),
    h("main.main", awayNotice(), h("div.page", { key: page, tabindex: -1 }, pages[page]())),
    h("div.corner", uploadsView(), toastsView()),
    dialogView(),
  );
}

export function tabTitle() {
  if (!state.self) return "Earshot";
  const count = totalUnread() + pendingInvitations("incoming").length;
  const title = `${t(`page.${currentPage()}`)} · ${nameOf(me().id)} · Earshot`;
  return count > 0 ? `(${count > 99 ? "99+" : count}) ${title}` : title;
}

let focusedAddress = "";

/** After a step to another page, the keyboard goes on from that page, as on a page load. */
export function focusNewPage() {
  const address = `${route.page}/${route.id}`;
  if (focusedAddress && address !== focusedAddress) {
    closeDialog();
    focusPage();
  }
  focusedAddress = address;
}

function focusPage() {
  // On a touch screen, focusing the composer would cover the chat with a keyboard.
  const composer = matchMedia("(pointer: coarse)").matches
    ? null
    : document.querySelector("textarea");
  const target = composer ?? document.querySelector(".page");
  if (target instanceof HTMLElement) target.focus({ preventScroll: true });
}

/** @param {PageName} current */
function sidebar(current) {
  /** @type {Partial<Record<PageName, number>>} */
  const counts = {
    chats: totalUnread(),
    transfers: [...state.transfers.values()].filter(isUnderWay).length,
  };
  const links = pageNames.map((name) =>
    h(
      "a.tab",
      { href: `#/${name}`, class: `tab-${name}`, "aria-current": name === current ? "page" : null },
      icon(name),
      h("span", t(`page.${name}`)),
      badge(counts[name] ?? 0),
    ),
  );
  const { id, advertising } = me();
  return h(
    "header.sidebar.on-deep",
    h("div.brand", icon("earshot"), "earshot"),
    h("nav.tabs", { "aria-label": t("shell.pages") }, links),
    h(
      "div.identity",
      h(
        "div.who",
        avatar(id),
        h("div.stack", h("strong.clip", nameOf(id)), h("code.hint", shortId(id))),
      ),
      toggle(t("shell.visible"), advertising, (isOn) => changeSettings({ advertising: isOn })),
    ),
  );
}

const awayNotice = () =>
  state.connection === "away" &&
  h(
    "div.away",
    { role: "alert" },
    icon("alert"),
    h("p", h("strong", t("away.title")), " ", t("away.text")),
    button(t("common.retry"), connect),
  );
