// The name and the info that others see. What is being edited is kept apart from the store, so
// that an update from the gateway never overwrites it.

import { Problem } from "../gateway/api.js";
import { avatar } from "../interface/avatar.js";
import { copyable } from "../interface/clipboard.js";
import { button, facts, field, iconButton, textInput } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { Form, submitButton } from "../interface/form.js";
import { showToast } from "../interface/toasts.js";
import { t } from "../language/translate.js";
import { me } from "../state/queries.js";
import { changed, drawNow } from "../state/store.js";
import { changeSettings } from "./changing.js";
import { section } from "./section.js";

const form = new Form();
/** @type {{name?: string, pairs?: [string, string][]}} */
let edits = {};

const pairs = () => edits.pairs ?? Object.entries(me().info).sort();

export function identitySection() {
  /** @param {string} name */
  const setName = (name) => {
    edits.name = name;
  };
  return section(
    "identity",
    form.view(
      saveEdits,
      h(
        "div.who.large",
        avatar(me().id),
        field(t("settings.name"), edits.name ?? me().name, setName, { required: true }),
      ),
      h(
        "fieldset.form",
        h("legend.label", t("settings.info")),
        h("p.hint", t("settings.infoHint")),
        pairs().map(pairRow),
      ),
      h(
        "div.buttons.apart",
        button(t("settings.addInfo"), addPair, { icon: "plus" }),
        submitButton(t("common.save")),
      ),
    ),
    h("hr"),
    facts([[t("peer.id"), copyable(me().id)]]),
  );
}

/**
 * @param {[string, string]} pair
 * @param {number} index
 */
function pairRow([key, value], index) {
  /** @param {...[string, string]} replacement */
  const replace = (...replacement) => {
    edits.pairs = pairs().toSpliced(index, 1, ...replacement);
    changed();
  };
  const [keyLabel, valueLabel] = [t("settings.infoKey"), t("settings.infoValue")];
  return h(
    "div.inline.info-pair",
    textInput(keyLabel, key, (text) => replace([text, pairs()[index][1]]), {
      placeholder: keyLabel,
    }),
    textInput(valueLabel, value, (text) => replace([pairs()[index][0], text]), {
      placeholder: valueLabel,
    }),
    iconButton("close", t("common.remove"), () => replace()),
  );
}

function addPair() {
  edits.pairs = [...pairs(), ["", ""]];
  drawNow();
  [...document.querySelectorAll(".info-pair")].at(-1)?.querySelector("input")?.focus();
}

async function saveEdits() {
  const filled = edits.pairs
    ?.filter(([key, value]) => key || value)
    .map(([key, value]) => [key.trim(), value]);
  const info = filled && Object.fromEntries(filled);
  if (filled && Object.keys(info).length < filled.length) {
    throw new Problem(0, { code: "repeated_key", detail: t("problem.repeatedKey") });
  }
  await changeSettings({ name: edits.name?.trim(), info });
  edits = {};
  showToast(t("common.saved"));
}
