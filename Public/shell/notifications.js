// Desktop notifications, while no tab of the dashboard has the focus.

import { previewOf } from "../chats/activity.js";
import { visible, visibleProse } from "../interface/text.js";
import { invitationHeadline } from "../invitations/prompts.js";
import { t } from "../language/translate.js";
import { onEvent } from "../state/events.js";
import { learnName, nameOf } from "../state/queries.js";
import { go } from "../state/route.js";
import { save, saved } from "../state/saved.js";
import { changed } from "../state/store.js";

/** @returns {"on" | "off" | "denied" | "unavailable"} */
export function notificationState() {
  if (typeof Notification === "undefined" || !isSecureContext) return "unavailable";
  if (Notification.permission === "denied") return "denied";
  return Notification.permission === "granted" && saved("notify", true) ? "on" : "off";
}

/** @param {boolean} isOn */
export async function setNotifications(isOn) {
  save("notify", isOn);
  if (isOn) await Notification.requestPermission();
  changed();
}

export function followNotifications() {
  save("focused", document.hasFocus());
  addEventListener("focus", () => save("focused", true));
  addEventListener("blur", () => save("focused", false));
  addEventListener("pagehide", () => save("focused", false));

  onEvent(({ subject, change, data }) => {
    if (notificationState() !== "on" || saved("focused", false)) return;
    if (subject === "invitation" && change === "received" && data.state === "pending") {
      // An invitation can come before its sender is found, and a notification is not drawn again.
      learnName(data.peer).then(() =>
        notify(data.id, invitationHeadline(data), visibleProse(data.context ?? ""), null),
      );
    } else if (subject === "message" && change === "received") {
      notify(data.session, nameOf(data.from), previewOf(data), data.session);
    } else if (
      subject === "transfer" &&
      data.direction === "incoming" &&
      data.state === "completed"
    ) {
      const title = t("notification.received", { name: nameOf(data.peer) });
      notify(data.session, title, visible(data.name), data.session);
    }
  });
}

/**
 * @param {string} tag notifications of one tag replace each other, whichever tab made them
 * @param {string} title
 * @param {string} body
 * @param {string | null} session the chat that a click opens
 */
function notify(tag, title, body, session) {
  try {
    const notification = new Notification(title, { tag, body, icon: "icon.svg" });
    notification.onclick = () => {
      window.focus();
      if (session) go(`chats/${session}`);
      notification.close();
    };
  } catch {
    // Phones grant the permission, and then allow notifications only from a service worker.
    save("notify", false);
  }
}
