// Uploads files to the gateway, which stores them until the recipients have them.

import { apiRoot, authHeaders, Problem } from "../gateway/api.js";
import { iconButton, progressBar } from "../interface/controls.js";
import { h } from "../interface/dom.js";
import { escapeName } from "../interface/text.js";
import { showProblem } from "../interface/toasts.js";
import { startChat } from "../invitations/actions.js";
import { t } from "../language/translate.js";
import { pinFor } from "../phones/pins.js";
import { scheduleRender } from "../state/store.js";
import { findSentBefore } from "./earlier-copies.js";
import { describeNames } from "./labels.js";
import { keepForPreview } from "./previews.js";
import { askAboutUpdate } from "./update-dialog.js";
import { transferErrorMessage } from "./update-results.js";

/** @typedef {import("./send-items.js").SendItem} SendItem */
/** @typedef {{id: string, size: number, unfinished: number}} Batch the items of one gesture */
/** @typedef {{item: SendItem, session: string, to: string[], batch: Batch, isUpdate: boolean, progress: number, request?: XMLHttpRequest}} Upload */

/** Leaves most of the browser's six connections free for everything else. */
const maxConcurrentUploads = 2;
const modifiedHeader = "Earshot-Modified";

/** @type {Set<Upload>} */
const uploads = new Set();
/**
 * Those with unfinished uploads, by ID.
 * @type {Map<string | null, Batch>}
 */
const batches = new Map();
/** Gestures whose items wait for an invitation, a lookup or the user's answer. */
let pendingGestures = 0;

/**
 * Sends the items of one gesture. Those that were sent before wait until the user has chosen between
 * an update and a new copy.
 * @param {string} session
 * @param {SendItem[]} items
 * @param {string[]} [to] everyone, if empty
 * @returns {Promise<SendItem[]>} those that the user chose not to send
 */
export async function sendToSession(session, items, to = []) {
  if (items.length === 0) return [];
  const target = { session, to, batch: { id: randomId(), size: 0, unfinished: 0 } };
  pendingGestures += 1;
  try {
    const sentBefore = await findSentBefore(session, items, to);
    const held = new Set(sentBefore);
    const others = items.filter((item) => !held.has(item));
    enqueue(others, { ...target, isUpdate: false });
    if (sentBefore.length === 0) return [];
    const choice = await askAboutUpdate(sentBefore.map(({ name }) => name));
    if (choice === "cancel") return sentBefore;
    enqueue(sentBefore, { ...target, isUpdate: choice === "update" });
    return [];
  } finally {
    pendingGestures -= 1;
  }
}

/**
 * @param {SendItem[]} items
 * @param {Pick<Upload, "session" | "to" | "batch" | "isUpdate">} options
 */
function enqueue(items, options) {
  if (items.length === 0) return;
  const { batch } = options;
  batch.size += items.length;
  batch.unfinished += items.length;
  batches.set(batch.id, batch);
  for (const item of items) uploads.add({ ...options, item, progress: 0 });
  startNext();
}

/** 16 bytes in base32. The last character holds only three bits, so it is left at zero. */
function randomId() {
  const alphabet = "abcdefghijklmnopqrstuvwxyz234567";
  const bytes = crypto.getRandomValues(new Uint8Array(25));
  return `${Array.from(bytes, (byte) => alphabet[byte % 32]).join("")}a`;
}

/**
 * How many items a batch has, while this tab is uploading it, and otherwise 0. The gateway learns of
 * each only when its upload starts.
 * @param {string | null} batch
 */
export const uploadBatchSize = (batch) => batches.get(batch)?.size ?? 0;

/** @param {string | null} batch */
export const hasWaitingUploads = (batch) =>
  [...uploads].some((upload) => upload.batch.id === batch && !upload.request);

/**
 * Sends `items` to a peer. With no open pair session it invites the peer first, and the invitation
 * lists the items.
 * @param {string} peer
 * @param {SendItem[]} items
 */
export async function sendToPeer(peer, items) {
  if (items.length === 0) return;
  pendingGestures += 1;
  try {
    const session = await startChat(peer, t("send.context", { names: describeItems(items) }));
    if (session) void sendToSession(session, items);
  } finally {
    pendingGestures -= 1;
  }
}

/** @param {SendItem[]} items */
export const describeItems = (items) => describeNames(items.map(({ name }) => name));

export function warnBeforeLosingUploads() {
  addEventListener("beforeunload", (event) => {
    if (uploads.size + pendingGestures > 0) event.preventDefault();
  });
}

export function uploadsView() {
  const [first] = uploads;
  if (!first) return null;
  const label = t("send.uploading", {
    names: describeItems([...uploads].map(({ item }) => item)),
  });
  const { size, unfinished } = first.batch;
  const running = [...uploads]
    .slice(0, maxConcurrentUploads)
    .filter(({ batch }) => batch === first.batch);
  const done = running.reduce((sum, { progress }) => sum + progress, size - unfinished);
  return h(
    "section.toast.uploads",
    { "aria-label": t("send.uploads") },
    h("div.stack", h("p.truncate", label), progressBar(done / size, label)),
    iconButton("close", t("send.stop"), () => stop([...uploads])),
  );
}

/** @param {string | null} batch */
export const stopUploads = (batch) =>
  stop([...uploads].filter((upload) => upload.batch.id === batch));

/** @param {Upload[]} stopped */
function stop(stopped) {
  stopped.forEach(remove);
  for (const { request } of stopped) request?.abort();
  startNext();
}

/** @param {Upload} upload */
function remove(upload) {
  if (!uploads.delete(upload)) return;
  upload.batch.unfinished -= 1;
  if (upload.batch.unfinished === 0) batches.delete(upload.batch.id);
}

function startNext() {
  for (const upload of [...uploads].slice(0, maxConcurrentUploads))
    if (!upload.request) start(upload);
  scheduleRender();
}

/**
 * Only `XMLHttpRequest` reports the progress of an upload over HTTP/1.1.
 * @param {Upload} upload
 */
function start(upload) {
  const { item, session, to, batch, isUpdate } = upload;
  const [method, path, body] =
    "file" in item
      ? ["PUT", `files/${encodeURIComponent(item.name)}`, item.file]
      : ["POST", "transfers", toMultipart(item.entries)];
  const url = new URL(`sessions/${session}/${path}`, apiRoot);
  url.searchParams.set("batch", batch.id);
  if (isUpdate) url.searchParams.set("update", "true");
  for (const peer of to) url.searchParams.append("to", peer);
  const pin = pinFor(session);
  if (pin) url.search += `&pin=${encodeURIComponent(pin)}`;

  const request = new XMLHttpRequest();
  upload.request = request;
  request.open(method, url);
  for (const [name, value] of Object.entries(authHeaders())) request.setRequestHeader(name, value);
  if ("file" in item) request.setRequestHeader(modifiedHeader, modifiedTime(item.file));
  request.upload.onprogress = ({ loaded, total }) => {
    upload.progress = total > 0 ? loaded / total : 0;
    scheduleRender();
  };
  request.onload = () => {
    const { status, responseText } = request;
    if (status >= 400) {
      const problem = Problem.from(status, responseText);
      if (problem.code !== "transfer_cancelled")
        showUploadError(item, transferErrorMessage(problem, isUpdate));
    } else if ("file" in item) keepForPreview(JSON.parse(responseText).items, item.file);
  };
  request.onerror = () => showUploadError(item, t("problem.upload"));
  request.onloadend = () => {
    remove(upload);
    startNext();
  };
  request.send(body);
}

/** @param {File} file */
const modifiedTime = (file) => (file.lastModified / 1000).toFixed(3);

/**
 * A `multipart/form-data` body, made here because `FormData` cannot give a part a header.
 * @param {Map<string, Blob>} entries
 */
function toMultipart(entries) {
  const boundary = `earshot-${crypto.getRandomValues(new Uint32Array(4)).join("-")}`;
  const parts = [...entries].flatMap(([path, content]) => [
    `--${boundary}\r\n`,
    `Content-Disposition: form-data; name="file"; filename*=UTF-8''${encodeURIComponent(path)}\r\n`,
    content instanceof File ? `${modifiedHeader}: ${modifiedTime(content)}\r\n\r\n` : "\r\n",
    content,
    "\r\n",
  ]);
  const type = `multipart/form-data; boundary=${boundary}`;
  return new Blob([...parts, `--${boundary}--\r\n`], { type });
}

/**
 * @param {SendItem} item
 * @param {string} cause
 */
const showUploadError = ({ name }, cause) =>
  showProblem({ code: "not_sent", detail: t("send.failed", { name: escapeName(name), cause }) });
