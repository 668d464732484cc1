// Turns picked, dropped or pasted files and folders into `SendItem`s.

/**
 * One file, or one folder with its files by path. An empty folder is a path that ends in a slash.
 * `isUnnamed` marks a pasted picture whose name the browser made up.
 * @typedef {{name: string, file: File, isUnnamed?: boolean} | {name: string, entries: Map<string, Blob>}} SendItem
 */

/**
 * @param {"files" | "folder"} kind
 * @returns {Promise<SendItem[]>} empty if the user cancels
 */
export function pickFiles(kind) {
  const input = document.createElement("input");
  Object.assign(input, { type: "file", multiple: true, webkitdirectory: kind === "folder" });
  return new Promise((resolve) => {
    input.onchange = () => resolve(groupByFolder([...(input.files ?? [])]));
    input.oncancel = () => resolve([]);
    input.click();
  });
}

/**
 * Must be called during the event, after which the browser empties `data`.
 * @param {DataTransfer} data
 * @param {boolean} isPaste
 * @returns {Promise<SendItem[]>}
 */
export function readSendItems(data, isPaste) {
  /** @type {(SendItem | Promise<SendItem>)[]} */
  const sendItems = [];
  for (const item of data.items) {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    if (entry?.isDirectory) sendItems.push(readFolder(entry));
    else if (file) sendItems.push({ name: file.name, file, isUnnamed: isPaste && isBitmap(file) });
  }
  return Promise.all(sendItems);
}

/**
 * Whether a pasted file was made from a picture in the clipboard, and so is dated now. Its name,
 * such as `image.png`, depends on the browser and its language.
 * @param {File} file
 */
const isBitmap = ({ type, lastModified }) =>
  type.startsWith("image/") && Math.abs(Date.now() - lastModified) < 2000;

/** @param {File[]} files */
function groupByFolder(files) {
  /** @type {SendItem[]} */
  const singleFiles = [];
  /** @type {Map<string, Map<string, Blob>>} */
  const folders = new Map();
  for (const file of files) {
    const path = file.webkitRelativePath;
    const [name] = path.split("/");
    if (name) folders.set(name, (folders.get(name) ?? new Map()).set(path, file));
    else singleFiles.push({ name: file.name, file });
  }
  return [...singleFiles, ...[...folders].map(([name, entries]) => ({ name, entries }))];
}

/** @param {FileSystemEntry} folder */
async function readFolder(folder) {
  /** @type {Map<string, Blob>} */
  const entries = new Map();
  await walk(folder, folder.name, entries);
  return { name: folder.name, entries };
}

/**
 * @param {FileSystemEntry} entry
 * @param {string} path
 * @param {Map<string, Blob>} entries
 */
async function walk(entry, path, entries) {
  if (entry.isFile) {
    const file = /** @type {FileSystemFileEntry} */ (entry);
    entries.set(path, await new Promise((resolve, reject) => file.file(resolve, reject)));
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  let isEmpty = true;
  // `readEntries` returns at most 100 entries per call, and none at the end.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) break;
    isEmpty = false;
    await Promise.all(batch.map((child) => walk(child, `${path}/${child.name}`, entries)));
  }
  if (isEmpty) entries.set(`${path}/`, new Blob());
}
