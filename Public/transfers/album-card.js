// An album as one card, on the Transfers page and in a chat.

import { button, iconButton, progressBar } from "../interface/controls.js";
import { h, memo } from "../interface/dom.js";
import { icon } from "../interface/icons.js";
import { escapeName } from "../interface/text.js";
import { formatRate, formatSize, joinWithDots } from "../language/formats.js";
import { locale, t } from "../language/translate.js";
import { isActive } from "../state/queries.js";
import { evictOldest, scheduleRender } from "../state/store.js";
import { albumSummary, albumTitle, isAllPictures } from "./albums.js";
import {
  cancelActive,
  cancelRestButton,
  disclosureButton,
  expanded,
  retryFailedButton,
} from "./bulk-actions.js";
import { confirmDeleteAlbum } from "./deletion.js";
import { handoutCard } from "./handout-card.js";
import { firstOf, overallFraction, overallState, transfersOf } from "./handouts.js";
import { loadBatch } from "./loading.js";
import { canDownload, downloadBatch, hasPreview, preview } from "./previews.js";
import { canPause, handInFolder, stallNote, transferRow } from "./rows.js";
import { transferErrorMessage, updateResult } from "./update-results.js";
import { stopUploads } from "./uploads.js";

/** @typedef {import("./albums.js").Album} Album */
/** @typedef {Album["files"][number]} AlbumFile */

const maxThumbnails = 4;
const rowsPerStep = 50;

/**
 * How many rows an album lists, where "Show more" was pressed.
 * @type {Map<string, number>}
 */
const rowLimits = new Map();

/** @param {Album} album */
export function albumThumbnails({ files }) {
  const pictures = files.map(firstOf).filter(hasPreview).slice(0, maxThumbnails);
  return pictures.length > 0 && h("div.thumbnails", pictures.map(preview));
}

/**
 * @param {Album} album
 * @param {string} caption extra text beside the summary, such as the time
 * @param {AlbumFile[]} [matching] the files that a filter has found, which are then all that it lists
 */
export function albumCard(album, caption, matching) {
  const { id, first, files, transfers, count } = album;
  loadBatch(first.batch);
  const title = albumTitle(album);
  const isUnderWay = transfers.some(isActive) || files.length < count;
  const received = transfers.find(canDownload);
  const listId = matching ? `${id}/matching` : id;
  const isExpanded = expanded.get(listId) ?? Boolean(matching);
  const cancelRest = () => {
    stopUploads(first.batch);
    cancelActive(transfers);
  };
  return h(
    "div.album",
    { role: "group", "aria-label": title },
    h(
      "div.transfer",
      { class: files.length < count ? "running" : overallState(transfers) },
      h("div.transfer-icon", icon(isAllPictures(album) ? "picture" : "copy")),
      h(
        "div.stack",
        h("span.transfer-name.truncate", title),
        isUnderWay && progressBar((overallFraction(transfers) * files.length) / count, title),
        h(
          "p.hint.transfer-meta",
          h("span", albumSummary(album)),
          h("span", joinWithDots([rateOrSize(album), caption])),
        ),
        !isUnderWay && updateResult(transfers),
        received && handInFolder(received),
        firstProblem(transfers),
      ),
      !isUnderWay && iconButton("erase", t("delete.transfers"), () => confirmDeleteAlbum(album)),
    ),
    h(
      "div.buttons",
      disclosureButton(t("album.files"), listId, isExpanded),
      isUnderWay && cancelRestButton(cancelRest),
      retryFailedButton(transfers, title),
      received &&
        !isUnderWay &&
        button(t("album.download"), () => downloadBatch(received), {
          icon: "download",
          class: "tonal",
        }),
    ),
    isExpanded && fileList(listId, matching ?? files),
  );
}

/** @param {Album} album */
function rateOrSize({ files, transfers }) {
  const rate = transfers.filter(isActive).reduce((sum, one) => sum + one.bytesPerSecond, 0);
  if (rate > 0) return formatRate(rate);
  return formatSize(files.reduce((sum, file) => sum + (firstOf(file).size ?? 0), 0));
}

/**
 * Why the first failed file failed, or else what the album waits for.
 * @param {Transfer[]} transfers
 */
function firstProblem(transfers) {
  const failed = transfers.find(({ state }) => state === "failed");
  if (!failed?.error) return stallNote(transfers.find(({ stall }) => stall)?.stall ?? null);
  const cause = transferErrorMessage(failed.error, failed.update);
  return h("p.error-text", joinWithDots([escapeName(failed.name), cause]));
}

/**
 * @param {string} id
 * @param {AlbumFile[]} files
 */
function fileList(id, files) {
  const limit = rowLimits.get(id) ?? rowsPerStep;
  const showMore = () => {
    rowLimits.set(id, limit + rowsPerStep);
    evictOldest(rowLimits, 1000);
    scheduleRender();
  };
  /** @param {AlbumFile} file */
  const rank = (file) => (transfersOf(file).some(({ state }) => state === "failed") ? 0 : 1);
  const shown = files.toSorted((a, b) => rank(a) - rank(b)).slice(0, limit);
  return h(
    "ul.album-files",
    { "aria-label": t("album.files") },
    shown.map(fileRow),
    files.length > limit && h("li.more", button(t("common.more"), showMore, { class: "ghost" })),
  );
}

/** @param {AlbumFile} file */
function fileRow(file) {
  if ("transfers" in file) return h("li", { key: file.id }, handoutCard(file, "", false));
  return memo(file.id, [file, hasPreview(file), canPause(file), locale()], () =>
    h("li", hasPreview(file) && preview(file), transferRow(file, "")),
  );
}
