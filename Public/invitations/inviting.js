// Sending and answering invitations, and remembering how they ended.

import { get, ignoreAbsence, Problem, request } from "../gateway/api.js";
import { t } from "../language/translate.js";
import { onEvent, onSnapshot } from "../state/events.js";
import { pairWith } from "../state/queries.js";
import { go } from "../state/route.js";
import { adopt, changed, state, trim } from "../state/store.js";

/** People need longer to answer than programs do. */
const timeoutSeconds = 120;

/**
 * Invitations whose ending is news to this person, until they dismiss it.
 * @type {Map<string, Invitation>}
 */
export const outcomes = new Map();

/** @type {Set<{invitation: Invitation, resolve: (outcome: Invitation) => void}>} */
const waiters = new Set();

export function followInvitations() {
  onEvent(({ subject, data }) => {
    if (subject === "invitation" && data.state !== "pending") settle(data);
  });
  onSnapshot(() => {
    for (const { invitation } of waiters) findOutcome(invitation);
  });
}

/**
 * @param {string} peer
 * @param {{session?: string, context?: string}} [options]
 * @returns {Promise<Invitation>}
 */
export const invite = (peer, options) =>
  request("POST", "invitations", { peer, timeout: timeoutSeconds, ...options });

/**
 * The pair with a peer, inviting first if there is none.
 * @param {string} peer
 * @param {string} [context]
 * @returns {Promise<string | null>} its ID, or null if the invitation was not accepted
 */
async function ensurePair(peer, context) {
  const pair = pairWith(peer);
  if (pair) return pair.id;
  const pending = [...state.invitations.values()].find(
    (sent) => sent.peer === peer && sent.direction === "outgoing" && sent.kind === "pair",
  );
  const invitation = await settled(pending ?? (await invite(peer, { context })));
  if (invitation.state !== "accepted") return null;
  await knowSession(invitation.session);
  return invitation.session;
}

/**
 * Opens the chat with a peer once it accepts, unless the person has turned to something else.
 * @param {string} peer
 * @param {string} [context]
 */
export async function startChat(peer, context) {
  const address = location.hash;
  const session = await ensurePair(peer, context);
  const isBusy = document.activeElement?.matches("input, textarea, dialog[open] *");
  if (session && location.hash === address && !isBusy) openChat(session);
  return session;
}

/** @param {string} session */
export function openChat(session) {
  for (const outcome of outcomes.values()) if (outcome.session === session) dismiss(outcome.id);
  go(`chats/${session}`);
}

/**
 * @param {Invitation} invitation
 * @param {boolean} trust
 */
export async function accept({ id, peer }, trust) {
  /** @type {Invitation} */
  const answered = await request("POST", `invitations/${id}/accept`);
  const outcome = await settled(answered);
  if (outcome.state !== "accepted") return;
  if (trust) await request("PATCH", `peers/${peer}`, { trusted: true });
  await knowSession(outcome.session);
  openChat(outcome.session);
}

/**
 * @param {Invitation} invitation
 * @param {"decline" | "block" | "cancel"} verb
 */
export const turnDown = ({ id }, verb) => request("POST", `invitations/${id}/${verb}`);

/** @param {string} id */
export function dismiss(id) {
  outcomes.delete(id);
  changed();
}

/**
 * @param {Invitation} invitation
 * @returns {Promise<Invitation>}
 */
function settled(invitation) {
  if (invitation.state !== "pending") return Promise.resolve(invitation);
  // The feed may have told the ending before the request that made it was answered.
  findOutcome(invitation);
  return new Promise((resolve) => waiters.add({ invitation, resolve }));
}

/** @param {Invitation} invitation */
async function findOutcome(invitation) {
  if (state.invitations.has(invitation.id)) return;
  try {
    /** @type {Invitation} */
    const current = await get(`invitations/${invitation.id}`);
    if (current.state !== "pending") settle(current);
  } catch (error) {
    if (!(error instanceof Problem && error.status === 404)) return ignoreAbsence(error);
    const lost = { code: "invitation_lost", detail: t("problem.invitationLost") };
    settle({ ...invitation, state: "failed", error: lost });
  }
}

/** @param {Invitation} invitation */
function settle(invitation) {
  const { id, direction, state: ending } = invitation;
  const ownDoing = direction === "outgoing" ? ["cancelled"] : ["accepted", "declined"];
  if (!ownDoing.includes(ending)) {
    outcomes.set(id, invitation);
    trim(outcomes, 3);
    if (ending === "accepted") setTimeout(() => dismiss(id), 6000);
  }
  for (const waiter of waiters) {
    if (waiter.invitation.id !== id) continue;
    waiters.delete(waiter);
    waiter.resolve(invitation);
  }
  changed();
}

/** @param {string} id */
async function knowSession(id) {
  if (!state.sessions.has(id)) adopt(state.sessions, await get(`sessions/${id}`));
}
