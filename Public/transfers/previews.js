// Getting at a transfer's content: downloads, and previews of pictures.

import { ignoreAbsence, request, siteRoot } from "../gateway/api.js";
import { button } from "../interface/controls.js";
import { openDialog } from "../interface/dialog.js";
import { h } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { visible } from "../interface/text.js";
import { whenSeen } from "../interface/visibility.js";
import { t } from "../language/translate.js";
import { changed, trim } from "../state/store.js";

/** No SVG: it can hold scripts, which would run if the picture were opened in a tab of its own. */
const pictureName = /\.(png|jpe?g|gif|webp|avif|bmp)$/i;
const largestPreview = 30e6;

/**
 * Pictures sent from this tab: the gateway serves only what it has received.
 * @type {Map<string, Blob>}
 */
const sentPictures = new Map();

/** @param {Transfer} transfer */
export const isPicture = ({ kind, name }) => kind === "file" && pictureName.test(name);

/** @param {Transfer} transfer */
export const canDownload = ({ direction, state }) =>
  direction === "incoming" && state === "completed";

/** @param {Transfer} transfer */
export const hasPreview = (transfer) =>
  isPicture(transfer) &&
  (transfer.size ?? 0) <= largestPreview &&
  (canDownload(transfer) || sentPictures.has(transfer.id));

/**
 * @param {Transfer[]} transfers one for each recipient
 * @param {File} file
 */
export function keepForPreview([first], file) {
  if (!isPicture(first)) return;
  sentPictures.set(first.id, file);
  trim(sentPictures, 200);
  changed();
}

/** @param {Transfer} transfer */
export async function download(transfer) {
  const link = document.createElement("a");
  link.href = await ticketFor(transfer);
  link.download = "";
  link.click();
}

/** @param {Transfer} transfer */
export function preview(transfer) {
  const label = t("transfer.enlarge", { name: visible(transfer.name) });
  const props = { type: "button", "aria-label": label, onclick: () => enlarge(transfer) };
  return h("button.preview", props, icon("picture"), picture(transfer));
}

/** @param {Transfer} transfer */
function enlarge(transfer) {
  const save = () => button(t("transfer.download"), () => download(transfer), { icon: "download" });
  openDialog(() => ({
    title: visible(transfer.name),
    body: [picture(transfer), canDownload(transfer) && h("div.buttons.end", save())],
    props: { class: "viewer" },
  }));
}

/** @param {Transfer} transfer */
const picture = (transfer) =>
  h("img", {
    alt: "",
    decoding: "async",
    mounted: (image) =>
      whenSeen(() => load(/** @type {HTMLImageElement} */ (image), transfer).catch(ignoreAbsence))(
        image,
      ),
  });

/**
 * @param {HTMLImageElement} image
 * @param {Transfer} transfer
 */
async function load(image, transfer) {
  const own = sentPictures.get(transfer.id);
  const source = own ? URL.createObjectURL(own) : await ticketFor(transfer);
  /** @param {Event} event */
  const finish = ({ type }) => {
    image.toggleAttribute("data-loaded", type === "load");
    if (own) URL.revokeObjectURL(source);
  };
  Object.assign(image, { onload: finish, onerror: finish, src: source });
}

/**
 * A link or an image cannot carry the token, so it gets a short-lived address for this one file.
 * @param {Transfer} transfer
 */
async function ticketFor({ id }) {
  /** @type {{url: string}} */
  const { url } = await request("POST", `transfers/${id}/ticket`);
  return new URL(url.replace(/^\//, ""), siteRoot).href;
}
