// Turning what was picked, dropped or pasted into things to send.

/**
 * One file, or one folder with its files by path. An empty folder is a path that ends in a slash.
 * @typedef {{name: string, file: File} | {name: string, entries: Map<string, Blob>}} Parcel
 */

/**
 * @param {"files" | "folder"} kind
 * @returns {Promise<Parcel[]>} none if the person cancels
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
 * @returns {Promise<Parcel[]>}
 */
export function parcelsIn(data) {
  /** @type {(Parcel | Promise<Parcel>)[]} */
  const parcels = [];
  for (const item of data.items) {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    if (entry?.isDirectory) parcels.push(readFolder(entry));
    else if (file) parcels.push({ name: file.name, file });
  }
  return Promise.all(parcels);
}

/** @param {File[]} files */
function groupByFolder(files) {
  /** @type {Parcel[]} */
  const loose = [];
  /** @type {Map<string, Map<string, Blob>>} */
  const folders = new Map();
  for (const file of files) {
    const path = file.webkitRelativePath;
    const [name] = path.split("/");
    if (name) folders.set(name, (folders.get(name) ?? new Map()).set(path, file));
    else loose.push({ name: file.name, file });
  }
  return [...loose, ...[...folders].map(([name, entries]) => ({ name, entries }))];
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
  // A reader hands out a hundred entries at a time.
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) break;
    isEmpty = false;
    await Promise.all(batch.map((child) => walk(child, `${path}/${child.name}`, entries)));
  }
  if (isEmpty) entries.set(`${path}/`, new Blob());
}
