// A browser allows six connections to a host, so all tabs share the one feed in this worker.

import { Feed } from "./feed.js";

const tabs = new BroadcastChannel("earshot-feed");
const feed = new Feed((report) => tabs.postMessage(report));

addEventListener("connect", (event) => {
  const [port] = /** @type {MessageEvent} */ (event).ports;
  port.onmessage = ({ data }) => feed.join(data);
});
