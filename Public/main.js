import { followActivity } from "./chats/activity.js";
import { followMembers } from "./chats/notices.js";
import { followConversation } from "./chats/page.js";
import { Problem } from "./gateway/api.js";
import { connect } from "./gateway/connection.js";
import { takeTokenFromAddress } from "./gateway/token.js";
import { renderInto } from "./interface/dom.js";
import { showProblem } from "./interface/toasts.js";
import { followInvitations } from "./invitations/inviting.js";
import { offerInvitationShortcut } from "./invitations/prompts.js";
import { applyAppearance } from "./settings/appearance.js";
import { followNotifications } from "./shell/notifications.js";
import { pollWhileShown } from "./shell/polling.js";
import { focusNewPage, shell, tabTitle } from "./shell/shell.js";
import { followAddress } from "./state/route.js";
import { onSavedElsewhere } from "./state/saved.js";
import { changed, drawWith } from "./state/store.js";
import { refuseStrayDrops } from "./transfers/dropping.js";
import { warnBeforeLosingUploads } from "./transfers/uploads.js";

// Actions let a refusal travel up to here, so that none of them can fail in silence.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Problem)) return;
  event.preventDefault();
  showProblem(event.reason);
});

// The link with the token may also be pasted into a tab that is already open.
takeTokenFromAddress();
addEventListener("hashchange", () => takeTokenFromAddress() && connect());

const render = renderInto(/** @type {HTMLElement} */ (document.getElementById("root")));
drawWith(() => {
  applyAppearance();
  render(shell());
  focusNewPage();
  const title = tabTitle();
  if (document.title !== title) document.title = title;
});
onSavedElsewhere(changed);
document.addEventListener("visibilitychange", changed);

followAddress();
followActivity();
followMembers();
followConversation();
followInvitations();
followNotifications();
offerInvitationShortcut();
pollWhileShown();
refuseStrayDrops();
warnBeforeLosingUploads();
connect();
