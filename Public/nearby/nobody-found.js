import { button } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { t } from "../language/translate.js";
import { changeSettings } from "../settings/changing.js";
import { checkList } from "../settings/diagnostics.js";
import { me } from "../state/queries.js";
import { state } from "../state/store.js";
import { openAddPeer } from "./add-peer.js";

/** Why the list may be empty, and what to try. */
export function nobodyFound() {
  const { browsing, service, port } = me();
  const findings = (state.diagnostics?.checks ?? []).filter(
    ({ status, topic }) => status !== "ok" && topic !== "disk",
  );
  const command = service === "earshot" ? "earshot" : `earshot --service ${service}`;
  return h(
    "section.nobody",
    h("h2", t("nobody.title")),
    findings.length > 0 && h("div.card", checkList(findings)),
    !browsing &&
      h(
        "div.buttons",
        button(t("nobody.browse"), () => changeSettings({ browsing: true }), { class: "primary" }),
      ),
    h(
      "ol.tips",
      tip(t("nobody.startTitle"), t("nobody.start"), h("pre", command)),
      tip(
        t("nobody.networkTitle"),
        t("nobody.network", { port: `${port}` }),
        button(t("nobody.enterAddress"), openAddPeer),
      ),
      tip(
        t("nobody.relayTitle"),
        t("nobody.relay"),
        h("a.button", { href: "#/settings/relay" }, t("nobody.setUpRelay")),
      ),
    ),
  );
}

/**
 * @param {string} title
 * @param {string} text
 * @param {import("../interface/dom.js").View} action
 */
const tip = (title, text, action) => h("li.tip.card", h("h3", title), h("p.hint", text), action);
