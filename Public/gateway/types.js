// The API's objects. This file is no module, so its types are global; only tsc reads it.

/** @typedef {{code: string, detail: string}} Failure */
/** @typedef {"incoming" | "outgoing"} Direction */
/** @typedef {"direct" | "relay"} Route */
/** @typedef {"notConnected" | "connecting" | "connected"} PeerState */
/** @typedef {"ask" | "trusted" | "all"} AcceptPolicy */
/** @typedef {"invited" | "ask" | "open"} Joining */
/** @typedef {"all" | "host"} Talk */
/** @typedef {"own" | "shared"} HistoryMode */

/**
 * @template Item
 * @typedef {{items: Item[], more: boolean}} Paginated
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
 * @property {boolean} localsend
 * @property {string | null} localsendPin
 * @property {number | null} localsendPort
 * @property {boolean} forwarding
 * @property {number | null} sendLimit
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
 * @property {string} protocol
 * @property {boolean} encrypted
 * @property {boolean} authenticated
 * @property {string[]} can
 * @property {string[] | null} apps
 * @property {string[]} via
 * @property {NearbyGroup[]} groups
 */

/**
 * @typedef {object} NearbyGroup
 * @property {string} id
 * @property {string | null} name
 * @property {string} host
 * @property {number} members
 * @property {Joining} joining
 * @property {Talk} talk
 * @property {HistoryMode} history
 */

/**
 * @typedef {object} App
 * @property {string} name
 * @property {string[]} origins
 * @property {boolean} running
 * @property {string} createdAt
 * @property {number} sessions
 * @property {number} messages
 * @property {number} transfers
 */

/** @typedef {{files: number, size: number, names: string[]}} Offer */

/**
 * @typedef {object} GuestLink
 * @property {string} id
 * @property {string} url
 * @property {string[]} urls
 * @property {string} expiresAt
 * @property {"ask" | "all"} accept
 * @property {string[]} paths
 * @property {boolean} encrypted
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
 * @property {Offer | null} offer
 * @property {string | null} guestLink
 * @property {boolean} request
 * @property {string | null} host
 * @property {Talk | null} talk
 * @property {HistoryMode} history
 * @property {string} createdAt
 * @property {string} expiresAt
 * @property {"pending" | "accepted" | "declined" | "expired" | "cancelled" | "failed"} state
 * @property {Failure | null} error
 */

/**
 * @typedef {object} Member
 * @property {string} id
 * @property {string} name
 * @property {PeerState} state
 * @property {Route | null} route
 * @property {boolean} blocked
 * @property {string[]} via
 * @property {string[]} neighbours
 */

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
 * @property {string | null} host
 * @property {Joining | null} joining
 * @property {Talk | null} talk
 * @property {HistoryMode} history
 * @property {boolean} removed
 * @property {number | null} keepSeconds
 * @property {number} historyRevision
 */

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {string} session
 * @property {string} from
 * @property {string[] | null} to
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
 * @property {boolean} retryable
 * @property {string | null} batch
 * @property {boolean} update
 * @property {number | null} unchanged
 * @property {number | null} replaced
 * @property {number | null} conflicts
 * @property {Failure | null} stall
 * @property {string} createdAt
 * @property {string | null} finishedAt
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

/**
 * "away" means that the gateway does not respond, and "locked" that it needs a valid token.
 * @typedef {"connecting" | "live" | "away" | "locked"} FeedStatus
 */

/**
 * What `Feed` sends to each tab. `epoch` changes when events may have been missed, and the tab must
 * then fetch a new snapshot.
 * @typedef {{status: FeedStatus, epoch: number, events: GatewayEvent[]}} FeedUpdate
 */
