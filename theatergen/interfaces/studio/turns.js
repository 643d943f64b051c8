// @ts-check
// Asking for turns, and moving about among them.

import { ApiError, call } from "./api.js";
import { attempt, state, type, update } from "./store.js";
import { follow, refresh } from "./sync.js";

let unanswered = { request: "", id: "" };
let latestRequest = Promise.resolve();

/** Requests leave in the order in which they were made. One that got no answer, or only a balancer's, keeps its id,
 * so that sending it again cannot make two turns.
 * @param {string} path @param {object} body @param {Partial<Job>} [own] */
export function submit(path, body, own) {
  const { story } = state;
  const sent = latestRequest.then(async () => {
    const request = JSON.stringify([story, path, body]);
    if (request !== unanswered.request) unanswered = { request, id: crypto.getRandomValues(new Uint32Array(4)).join() };
    try {
      const job = await call("POST", path, { body: { ...body, id: unanswered.id }, query: { story } });
      unanswered.request = "";
      if (story === state.story) follow({ id: job.id, text: job.text, ...own });
    } catch (error) {
      if (error instanceof ApiError && error.status && error.status < 500) unanswered.request = "";
      throw error;
    }
  });
  latestRequest = sent.catch(() => {});
  return sent;
}

/** @param {string} text */
export const say = (text) =>
  attempt(async () => {
    if (!text.trim() || state.planning) return;
    if (state.draft && !state.proposal) throw new Error("Draw or discard your changes first.");
    update({ aside: null, before: null, selected: -1, planning: true });
    try {
      if (state.reviewing || state.proposal) return await propose(text);
      await submit("turns", { text, previews: true }, { typed: true });
      sent(text);
    } finally {
      update({ planning: false });
    }
  });

/** @param {string} text */
function sent(text) {
  if (state.typed.trim() === text.trim()) type("");
}

/** @param {string} text */
async function propose(text) {
  const { story } = state;
  /** @type {Proposal} */
  const proposal = await call("POST", "proposals", { body: { text } });
  if (story !== state.story) return;
  if (!proposal.reply) return update({ proposal, draft: proposal.book, held: true });
  update({ aside: { said: text, reply: proposal.reply } });
  sent(text);
}

/** Draw boxes. If the server does not take them, they are held for another try.
 * @param {Book} book @param {string} text */
export const draw = (book, text) =>
  attempt(async () => {
    const { proposal } = state;
    const plan = proposal ? { proposal, book: book === proposal.book ? null : book } : { book, text };
    update({ draft: book, held: false });
    try {
      await submit("turns", { ...plan, previews: true }, { edit: book, book, typed: !!proposal });
    } catch (error) {
      update({ held: state.draft === book });
      throw error;
    }
    if (proposal) sent(proposal.text);
    update({ proposal: null, ...(state.draft === book && { draft: null }) });
  });

export const discard = () => update({ draft: null, held: false, proposal: null, selected: -1 });

export const retry = () => attempt(() => submit("retry", { previews: true }, { book: state.frame?.book }));

/** @param {Job} job */
export const cancel = (job) => attempt(() => call("POST", `jobs/${job.id}/cancel`));

/** Whether nothing is on its way that starts from the present turn. */
export const isSettled = () => !(state.jobs.length || state.draft || state.planning);

/** @param {"undo" | "redo" | "goto"} path @param {string} [turn] */
export const travel = (path, turn) =>
  attempt(async () => {
    if (!isSettled()) return;
    await call("POST", path, { body: turn ? { turn } : undefined });
    update({ selected: -1 });
    await refresh();
  });

export const compare = () =>
  attempt(async () => {
    const before = state.before ? null : await call("GET", `turns/${state.frame?.parent}`);
    update({ before, selected: -1, wipe: 50 });
  });
