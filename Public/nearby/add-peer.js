import { request } from "../gateway/api.js";
import { copyable } from "../interface/clipboard.js";
import { facts, field } from "../interface/controls.js";
import { closeDialog, dialogButtons, openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { Form } from "../interface/form.js";
import { visible } from "../interface/text.js";
import { showToast } from "../interface/toasts.js";
import { t } from "../language/translate.js";
import { me } from "../state/queries.js";
import { state } from "../state/store.js";

export function openAddPeer() {
  const form = new Form();
  let address = "";
  /** @param {string} value */
  const setAddress = (value) => {
    address = value;
  };
  const submit = async () => {
    /** @type {Peer} */
    const peer = await request("POST", "peers", { address: address.trim() });
    closeDialog();
    showToast(t("add.done", { name: visible(peer.name) }));
  };
  const input = { required: true, autofocus: true, placeholder: "192.168.1.20:7471" };
  openDialog(() => {
    const own = ownAddresses().map((text) => copyable(text));
    return {
      title: t("add.title"),
      body: form.view(
        submit,
        h("p.hint", t("add.text")),
        field(t("add.address"), address, setAddress, input),
        facts([[t("add.own"), own.length > 0 && own]]),
        dialogButtons(t(form.isBusy ? "add.busy" : "add.submit")),
      ),
    };
  });
}

/** What someone at the other computer would type: loopback and link-local addresses are no use. */
function ownAddresses() {
  return (state.diagnostics?.interfaces ?? [])
    .flatMap(({ addresses }) => addresses)
    .filter((address) => !/^(127\.|::1$|fe80:)/.test(address))
    .slice(0, 4)
    .map((address) => `${address.includes(":") ? `[${address}]` : address}:${me().port}`);
}
