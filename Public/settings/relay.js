import { copyable } from "../interface/clipboard.js";
import { button, facts, field } from "../interface/controls.js";
import { askFirst } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { Form, submitButton } from "../interface/form.js";
import { explain, t } from "../language/translate.js";
import { me } from "../state/queries.js";
import { changeSettings } from "./changing.js";
import { isLocked, lockNote, section } from "./section.js";

const form = new Form();
let typed = "";

export function relaySection() {
  const { relay } = me();
  return section(
    "relay",
    relay && status(relay),
    lockNote("relay"),
    !isLocked("relay") && linkForm(relay),
  );
}

/** @param {RelayStatus} relay */
function status({ link, state, peers, error }) {
  const isEmpty = state === "connected" && peers === 0;
  return [
    h("p.status", { class: state }, t(`relay.${state}`, { count: peers })),
    error && h("p.refusal", explain(error)),
    isEmpty && h("p.caution", t("relay.empty")),
    facts([[t("relay.share"), copyable(link, t("relay.copy"))]]),
    h("p.hint", t("relay.secret")),
  ];
}

/** @param {RelayStatus | null} relay */
function linkForm(relay) {
  /** @param {string} value */
  const setTyped = (value) => {
    typed = value;
  };
  const submit = async () => {
    await changeSettings({ relay: typed.trim() });
    typed = "";
  };
  const stop = () =>
    askFirst({ title: t("relay.stop"), text: t("relay.stopText"), verb: t("relay.stop") }, () =>
      changeSettings({ relay: null }),
    );
  const input = { required: true, inputmode: "url", placeholder: "https://relay.example.org" };
  // A link without a secret makes a new room, and the button says which of the two will happen.
  const verb = t(/#./.test(typed) ? "relay.join" : "relay.make");
  return form.view(
    submit,
    h("div.inline", field(t("relay.link"), typed, setTyped, input), submitButton(verb)),
    h("p.hint", t("relay.linkHint")),
    relay && h("div.buttons", button(t("relay.stop"), stop, { class: "wary" })),
  );
}
