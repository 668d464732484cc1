// Handing files to the gateway, which keeps them until the recipients have them.

import { apiRoot, credentials, Problem } from "../gateway/api.js";
import { iconButton, progressBar } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { visible } from "../interface/text.js";
import { showProblem } from "../interface/toasts.js";
import { startChat } from "../invitations/inviting.js";
import { formatList } from "../language/formats.js";
import { explain, t } from "../language/translate.js";
import { changed } from "../state/store.js";
import { keepForPreview } from "./previews.js";

/** @typedef {import("./parcels.js").Parcel} Parcel */
/** @typedef {{parcel: Parcel, session: string, to: string[], done: number, request?: XMLHttpRequest}} Upload */

/** Leaves most of the browser's six connections free for everything else. */
const atOnce = 2;

/** @type {Set<Upload>} */
const uploads = new Set();
let awaitingInvitations = 0;

/**
 * @param {string} session
 * @param {Parcel[]} parcels
 * @param {string[]} [to] everyone, if empty
 */
export function sendToSession(session, parcels, to = []) {
  for (const parcel of parcels) uploads.add({ parcel, session, to, done: 0 });
  startNext();
}

/**
 * Invites the peer first where needed, telling it what is coming.
 * @param {string} peer
 * @param {Parcel[]} parcels
 */
export async function sendToPeer(peer, parcels) {
  if (parcels.length === 0) return;
  awaitingInvitations += 1;
  try {
    const session = await startChat(peer, t("send.context", { names: describeParcels(parcels) }));
    if (session) sendToSession(session, parcels);
  } finally {
    awaitingInvitations -= 1;
  }
}

/** @param {Parcel[]} parcels */
export function describeParcels(parcels) {
  const names = parcels.slice(0, 3).map((parcel) => visible(parcel.name));
  const count = parcels.length - names.length;
  return formatList(count > 0 ? [...names, t("send.more", { count })] : names);
}

export function warnBeforeLosingUploads() {
  addEventListener("beforeunload", (event) => {
    if (uploads.size + awaitingInvitations > 0) event.preventDefault();
  });
}

export function uploadsView() {
  const [first] = uploads;
  if (!first) return null;
  const label = t("send.uploading", {
    names: describeParcels([...uploads].map(({ parcel }) => parcel)),
  });
  return h(
    "section.toast.uploads",
    { "aria-label": t("send.uploads") },
    h("div.stack", h("p.clip", label), progressBar(first.done, label)),
    iconButton("close", t("send.stop"), stopAll),
  );
}

function stopAll() {
  const stopped = [...uploads];
  uploads.clear();
  for (const { request } of stopped) request?.abort();
  changed();
}

function startNext() {
  for (const upload of [...uploads].slice(0, atOnce)) if (!upload.request) start(upload);
  changed();
}

/**
 * Only `XMLHttpRequest` reports the progress of an upload over HTTP/1.1.
 * @param {Upload} upload
 */
function start(upload) {
  const { parcel, session, to } = upload;
  const [method, path, body] =
    "file" in parcel
      ? ["PUT", `files/${encodeURIComponent(parcel.name)}`, parcel.file]
      : ["POST", "transfers", formOf(parcel.entries)];
  const url = new URL(`sessions/${session}/${path}`, apiRoot);
  for (const peer of to) url.searchParams.append("to", peer);

  const request = new XMLHttpRequest();
  upload.request = request;
  request.open(method, url);
  for (const [name, value] of Object.entries(credentials())) request.setRequestHeader(name, value);
  request.upload.onprogress = ({ loaded, total }) => {
    upload.done = total > 0 ? loaded / total : 0;
    changed();
  };
  request.onload = () => {
    const { status, responseText } = request;
    if (status >= 400) {
      const problem = Problem.from(status, responseText);
      if (problem.code !== "transfer_cancelled") report(parcel, explain(problem));
    } else if ("file" in parcel) keepForPreview(JSON.parse(responseText).items, parcel.file);
  };
  request.onerror = () => report(parcel, t("problem.upload"));
  request.onloadend = () => {
    uploads.delete(upload);
    startNext();
  };
  request.send(body);
}

/** @param {Map<string, Blob>} entries */
function formOf(entries) {
  const form = new FormData();
  for (const [path, content] of entries) form.append("file", content, path);
  return form;
}

/**
 * @param {Parcel} parcel
 * @param {string} cause
 */
const report = ({ name }, cause) =>
  showProblem({ code: "not_sent", detail: t("send.failed", { name: visible(name), cause }) });
