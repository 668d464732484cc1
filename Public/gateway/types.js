// The API's objects. This file is no module, so its types are global; only tsc reads it.

/** @typedef {{code: string, detail: string}} Failure */
/** @typedef {"incoming" | "outgoing"} Direction */
/** @typedef {"direct" | "relay"} Route */
/** @typedef {"notConnected" | "connecting" | "connected"} PeerState */
/** @typedef {"ask" | "trusted" | "all"} AcceptPolicy */

/**
 * @template Item
 * @typedef {{items: Item[], more: boolean}} Page
 */

/**
 * @typedef {object} RelayStatus
 * @property {string} link
 * @property {"connecting" | "connected" | "failed"} state
 * @property {number} peers
 * @property {Failure | null} error
 */

/**
 * @typedef {object} Self
 * @property {string} id
 * @property {string} name
 * @property {string} service
 * @property {Record<string, string>} info
 * @property {boolean} advertising
 * @property {boolean} browsing
 * @property {AcceptPolicy} accept
 * @property {number} port
 * @property {string} version
 * @property {RelayStatus | null} relay
 * @property {string} downloads
 * @property {string[]} locked
 */

/**
 * @typedef {object} Peer
 * @property {string} id
 * @property {string} name
 * @property {Record<string, string>} info
 * @property {boolean} found
 * @property {PeerState} state
 * @property {Route | null} route
 * @property {boolean} trusted
 * @property {boolean} blocked
 * @property {number | null} rttMs
 * @property {string | null} lastSeen
 * @property {Failure | null} error
 */

/**
 * @typedef {object} Invitation
 * @property {string} id
 * @property {Direction} direction
 * @property {string} peer
 * @property {string} session
 * @property {string | null} sessionName
 * @property {"pair" | "group"} kind
 * @property {{id: string, name: string}[]} members
 * @property {string | null} context
 * @property {string | null} code
 * @property {string} createdAt
 * @property {string} expiresAt
 * @property {"pending" | "accepted" | "declined" | "expired" | "cancelled" | "failed"} state
 * @property {Failure | null} error
 */

/** @typedef {{id: string, name: string, state: PeerState, route: Route | null}} Member */

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {"pair" | "group"} kind
 * @property {string | null} name
 * @property {"open" | "ended"} state
 * @property {string | null} endedBy
 * @property {string | null} endedAt
 * @property {"left" | "lost" | null} endReason
 * @property {string} createdAt
 * @property {Member[]} members
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} session
 * @property {string} from
 * @property {string | null} text
 * @property {string | null} data
 * @property {"reliable" | "unreliable"} mode
 * @property {string} sentAt
 * @property {string | null} receivedAt
 * @property {Record<string, "queued" | "delivered" | "failed"> | null} delivery
 * @property {Record<string, Failure> | null} errors
 */

/**
 * @typedef {object} Transfer
 * @property {string} id
 * @property {string} session
 * @property {string} peer
 * @property {Direction} direction
 * @property {string} name
 * @property {"file" | "folder"} kind
 * @property {number | null} size
 * @property {number} transferred
 * @property {number} files
 * @property {number} bytesPerSecond
 * @property {string | null} sha256
 * @property {string | null} path
 * @property {{path: string, reason: string}[]} skipped
 * @property {string} createdAt
 * @property {"queued" | "running" | "paused" | "completed" | "cancelled" | "failed"} state
 * @property {Failure | null} error
 */

/**
 * @typedef {object} Stream
 * @property {string} id
 * @property {string} session
 * @property {string} peer
 * @property {Direction} direction
 * @property {string} name
 * @property {number} transferred
 * @property {number} bytesPerSecond
 * @property {"waiting" | "open" | "closed" | "cancelled" | "failed"} state
 * @property {Failure | null} error
 */

/**
 * @typedef {object} Check
 * @property {string} topic
 * @property {"ok" | "warning" | "error"} status
 * @property {string} code
 * @property {string} summary
 * @property {string | null} advice
 */

/**
 * @typedef {object} Diagnostics
 * @property {Check[]} checks
 * @property {{name: string, addresses: string[], multicast: boolean}[]} interfaces
 */

/**
 * An event of the feed, with `message.sent` split into subject `message` and change `sent`.
 * @typedef {{change: string} & (
 *   | {subject: "self", data: Self}
 *   | {subject: "peer", data: Peer}
 *   | {subject: "invitation", data: Invitation}
 *   | {subject: "session", data: Session}
 *   | {subject: "message", data: Message}
 *   | {subject: "transfer", data: Transfer}
 *   | {subject: "stream", data: Stream}
 * )} GatewayEvent
 */

/** @typedef {"connecting" | "live" | "away" | "locked"} FeedStatus */

/**
 * What the feed tells its tabs. A new `epoch` means that events were missed.
 * @typedef {{status: FeedStatus, epoch: number, events: GatewayEvent[]}} FeedReport
 */
