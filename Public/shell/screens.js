// What shows before there is a gateway to show.

import { connect } from "../gateway/connection.js";
import { setToken, tokenIn } from "../gateway/token.js";
import { field } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { Form, submitButton } from "../interface/form.js";
import { icon } from "../interface/icons.js";
import { t } from "../language/translate.js";
import { state } from "../state/store.js";

const form = new Form();
let typed = "";

/** @param {...import("../interface/dom.js").Child} content */
const screen = (...content) =>
  h(
    "main.screen.on-deep",
    h("div.screen-card", h("div.brand", icon("earshot"), "earshot"), ...content),
  );

export const waitingScreen = () =>
  screen(state.connection === "away" && [h("h1", t("away.title")), h("p.hint", t("away.text"))]);

export const lockScreen = () =>
  screen(
    null,
    h("h1", t("lock.title")),
    h("p.hint", t("lock.text")),
    h("pre", "earshot open --print"),
    form.view(
      unlock,
      field(
        t("lock.token"),
        typed,
        (value) => {
          typed = value;
        },
        { type: "password", required: true, mounted: (input) => input.focus() },
      ),
      state.tokenRefused && h("p.refusal", { role: "alert" }, t("lock.refused")),
      submitButton(t("lock.submit")),
    ),
    h("p.hint", t("lock.where")),
  );

function unlock() {
  const token = tokenIn(typed) ?? "";
  typed = "";
  // Anything else could not travel in a header.
  state.tokenRefused = !/^[ -~]+$/.test(token);
  if (state.tokenRefused) return;
  setToken(token);
  connect();
}
