import { choice, pageHeader, toggle } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { t } from "../language/translate.js";
import { me } from "../state/queries.js";
import { changed } from "../state/store.js";
import { browserSection } from "./appearance.js";
import { changeSettings } from "./changing.js";
import { diagnosticsSection } from "./diagnostics.js";
import { identitySection } from "./identity.js";
import { relaySection } from "./relay.js";
import { isLocked, lockNote, section } from "./section.js";

/** @type {AcceptPolicy[]} */
const policies = ["ask", "trusted", "all"];

/**
 * The policy that was clicked, until the gateway answers.
 * @type {AcceptPolicy | null}
 */
let wanted = null;

export const settingsPage = () =>
  h(
    "div.column",
    pageHeader(t("page.settings"), t("settings.subtitle")),
    identitySection(),
    visibilitySection(),
    acceptSection(),
    relaySection(),
    browserSection(),
    diagnosticsSection(),
  );

const visibilitySection = () =>
  section(
    "visibility",
    toggle(
      t("settings.advertise"),
      me().advertising,
      (advertising) => changeSettings({ advertising }),
      t("settings.advertiseHint"),
    ),
    h("hr"),
    toggle(
      t("settings.browse"),
      me().browsing,
      (browsing) => changeSettings({ browsing }),
      t("settings.browseHint"),
    ),
  );

function acceptSection() {
  const options = policies.map((policy) =>
    choice(
      {
        type: "radio",
        name: "accept",
        checked: policy === (wanted ?? me().accept),
        onchange: () => setPolicy(policy),
      },
      h(
        "span.stack",
        h("span.label", t(`accept.${policy}`)),
        h("span.hint", t(`accept.${policy}Hint`)),
      ),
    ),
  );
  const group = { disabled: isLocked("accept"), "aria-labelledby": "setting-accept" };
  return section("accept", h("fieldset.form", group, options), lockNote("accept"));
}

/** @param {AcceptPolicy} accept */
async function setPolicy(accept) {
  wanted = accept;
  try {
    await changeSettings({ accept });
  } finally {
    if (wanted === accept) wanted = null;
    changed();
  }
}
