import { facts } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { visible, visibleProse } from "../interface/text.js";
import { t, translatedCode } from "../language/translate.js";
import { me } from "../state/queries.js";
import { state } from "../state/store.js";
import { section } from "./section.js";

export function diagnosticsSection() {
  const { checks = [], interfaces = [] } = state.diagnostics ?? {};
  const { service, port, version, downloads } = me();
  const networks = interfaces.map(({ name, addresses }) =>
    h("p", h("strong", visible(name)), " ", h("code", addresses.join(", "))),
  );
  return section(
    "diagnostics",
    checks.length > 0 && [checkList(checks), h("hr")],
    facts([
      [t("diagnostics.interfaces"), networks.length > 0 && networks],
      [t("diagnostics.port"), h("code", `${port}`)],
      [t("diagnostics.service"), h("code", service)],
      [t("diagnostics.downloads"), h("code", visible(downloads))],
      [t("diagnostics.version"), h("code", version)],
    ]),
  );
}

/** @param {Check[]} checks */
export const checkList = (checks) => h("ul.checks", checks.map(check));

/**
 * The gateway's own words stay beneath a translation, since only they name the port or the path.
 * @param {Check} finding
 */
function check({ status, code, summary, advice }) {
  const translation = translatedCode(code);
  const english = { lang: "en" };
  const rest = [translation && summary, advice].filter(Boolean).join(" ");
  return h(
    "li.check",
    { class: status },
    h(
      "span.check-mark",
      { role: "img", "aria-label": t(`diagnostics.${status}`) },
      icon(status === "ok" ? "check" : "alert"),
    ),
    h(
      "div.stack",
      translation ? h("p", translation) : h("p", english, visibleProse(summary)),
      rest && h("p.hint", english, visibleProse(rest)),
    ),
  );
}
