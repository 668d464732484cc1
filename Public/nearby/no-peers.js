import { button } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { t } from "../language/translate.js";
import { openAddPhone } from "../phones/link-dialog.js";
import { checkList } from "../settings/diagnostics.js";
import { updateSettings } from "../settings/update.js";
import { me } from "../state/queries.js";
import { state } from "../state/store.js";
import { openAddPeer } from "./add-peer.js";

/** Why the list may be empty, and what to try. */
export function noPeersHelp() {
  const { browsing, service, port, localsend } = me();
  const failedChecks = (state.diagnostics?.checks ?? []).filter(
    ({ status, topic }) => status !== "ok" && topic !== "disk",
  );
  const command = service === "earshot" ? "earshot" : `earshot --service ${service}`;
  return h(
    "section.no-peers",
    h("h2", t("noPeers.title")),
    failedChecks.length > 0 && h("div.card", checkList(failedChecks)),
    !browsing &&
      h(
        "div.buttons",
        button(t("noPeers.browse"), () => updateSettings({ browsing: true }), { class: "primary" }),
      ),
    h(
      "ul.tips",
      tip(t("noPeers.startTitle"), t("noPeers.start"), h("pre", command)),
      tip(
        t("noPeers.phoneTitle"),
        t("noPeers.phone"),
        button(t("link.show"), openAddPhone, { icon: "qr" }),
      ),
      tip(
        t("noPeers.localSendTitle"),
        t(localsend ? "noPeers.localSendOn" : "noPeers.localSendOff"),
        localsend
          ? h("a.button", { href: "#/settings/localsend" }, t("noPeers.localSendSettings"))
          : button(t("noPeers.turnOnLocalSend"), () => updateSettings({ localsend: true })),
      ),
    ),
    h(
      "details",
      h("summary", t("noPeers.missing")),
      h(
        "ol.tips",
        tip(
          t("noPeers.networkTitle"),
          t("noPeers.network", { port: `${port}` }),
          button(t("noPeers.enterAddress"), openAddPeer),
        ),
        tip(
          t("noPeers.relayTitle"),
          t("noPeers.relay"),
          h("a.button", { href: "#/settings/relay" }, t("noPeers.setUpRelay")),
        ),
      ),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {import("../interface/dom.js").VNode} action
 */
const tip = (title, text, action) => h("li.tip.card", h("h3", title), h("p.hint", text), action);
