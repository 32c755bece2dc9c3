// The draft's text, and the edits on their way to the server, one at a time and in order.
// An edit leaves the queue only once it is answered, and the queue outlasts a closed tab.

import { stamps } from "./stamps.js";

const bench = document.querySelector("#workbench");
const token = bench.querySelector("[name=csrf_token]");
export const ADDRESS = bench.dataset.addressOfDraft;
const KEPT_AS = `draft ${bench.dataset.member} ${ADDRESS}`;
// In milliseconds: a pause in typing, the time between tries, and how long an answer may take.
const [PAUSE, RETRY, PATIENCE] = [200, 2000, 20000];
const UNDOABLE = 200;

export const draft = {
  ...state(document),
  editable: "editable" in bench.dataset,
  open: document.querySelector("#panel").dataset.node ?? "",
  past: [],
  future: [],
  trouble: null, // "offline" or "signedOut"
  // {fields}, and any of: `text` to replace the source with, `travel` through history, `opens` a
  // node, `typing` in a control, `fresh` to take the server's text, and `now` for what must not
  // happen later by surprise.
  queue: [],
};
let saved = draft.source;
let [timer, sending, lastTyping] = [0, false, null];
let isKeeping = false; // what another tab has kept is not this one's to remove

function state(page) {
  const { source, revision, theirs } = page.querySelector("#state").dataset;
  return { source, revision, theirs };
}

const tell = (name, detail) => bench.dispatchEvent(new CustomEvent(name, { detail }));
export const verbOf = (edit) => edit.fields.find(([key]) => key === "do")?.[1];
const changes = (edit) => Boolean(verbOf(edit) || edit.travel || edit.text !== undefined);
export const isUnsaved = () => draft.source !== saved || draft.queue.some(changes);
const isStored = () => !isUnsaved() && !draft.theirs;

export function send(fields = {}, options = {}) {
  const entries = Array.isArray(fields) ? fields : Object.entries(fields);
  const edit = { fields: entries.filter(([, value]) => value !== undefined), ...options };
  const last = draft.queue.at(-1);
  if (edit.typing && last?.typing === edit.typing && !last.sent) draft.queue.pop();
  draft.queue.push(edit);
  keep();
  clearTimeout(timer);
  if (edit.typing) timer = setTimeout(work, PAUSE);
  else queueMicrotask(work); // so that the server works while the browser paints
}

// Resolves once nothing is on its way, to whether the server has the draft as it stands.
export function settled() {
  if (!draft.queue.length) return Promise.resolve(isStored());
  work();
  return new Promise((resolve) => {
    bench.addEventListener("rested", () => resolve(isStored()), { once: true });
  });
}

export function post(path, fields) {
  const body = new URLSearchParams([["csrf_token", token.value], ...fields]);
  return ask(path, { method: "POST", body });
}

export const ask = (path, options) =>
  fetch(ADDRESS + path, {
    headers: { "HX-Request": "true" },
    signal: AbortSignal.timeout(PATIENCE),
    ...options,
  });

async function work() {
  if (sending) return;
  clearTimeout(timer);
  sending = true;
  while (draft.queue.length && (await deliver(draft.queue[0])));
  sending = false;
  if (draft.queue.length) timer = setTimeout(work, RETRY);
  keep();
  tell("rested");
}

// False if it must be tried again later.
async function deliver(edit) {
  if (!edit.sent) begin(edit);
  let status, page;
  try {
    const own = draft.editable && !edit.fresh ? [["source", draft.source]] : [];
    const about = [...own, ["revision", draft.revision], ["open", draft.open], ["held", stamps()]];
    let response = await post("", [...about, ...edit.fields]);
    if (response.status === 400 && (await renewToken())) {
      response = await post("", [...about, ...edit.fields]);
    }
    status = response.status;
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    status = 503;
  }
  const trouble = status === 401 ? "signedOut" : status > 500 ? "offline" : null;
  const answered = page?.querySelector("#state");
  if (trouble !== draft.trouble || !(trouble || answered)) tell("refused", page);
  draft.trouble = trouble;
  if (trouble) {
    draft.queue = draft.queue.filter(({ now }) => !now);
    return false;
  }
  draft.queue.shift();
  if (answered) accept(edit, page);
  return true;
}

function begin(edit) {
  edit.sent = true;
  draft.open = edit.opens ?? draft.open;
  if (edit.text !== undefined) become(edit.text, edit.typing);
  if (edit.travel) {
    const { past, future } = draft;
    const [from, to] = edit.travel === "back" ? [past, future] : [future, past];
    if (from.length) {
      to.push(draft.source);
      draft.source = from.pop();
    }
    lastTyping = null;
  }
  keep();
}

function accept(edit, page) {
  const { source, ...rest } = state(page);
  become(source, edit.typing);
  Object.assign(draft, rest);
  if (!draft.theirs) saved = source;
  const opened = page.querySelector("#panel").dataset.node ?? "";
  if (verbOf(edit) === "rename") followRename(edit, opened);
  draft.open = opened;
  tell("answered", { edit, page });
}

function followRename(edit, name) {
  const old = new Map(edit.fields).get("node");
  for (const field of draft.queue.flatMap(({ fields }) => fields)) {
    if (["node", "target"].includes(field[0]) && field[1] === old) field[1] = name;
  }
}

// A stretch of typing in one place is one step to undo.
function become(source, typing) {
  if (source === draft.source) return;
  if (!typing || typing !== lastTyping) draft.past = [...draft.past.slice(-UNDOABLE), draft.source];
  Object.assign(draft, { source, future: [] });
  lastTyping = typing;
}

async function renewToken() {
  const response = await ask("/token");
  if (!response.ok) return false;
  const fresh = await response.text();
  document.querySelectorAll("[name=csrf_token]").forEach((input) => (input.value = fresh));
  return true;
}

function keep() {
  const { source, revision, queue } = draft;
  try {
    const kept = isUnsaved() && JSON.stringify({ source, revision, queue: queue.filter(changes) });
    if (kept) localStorage.setItem(KEPT_AS, kept);
    else if (isKeeping) localStorage.removeItem(KEPT_AS);
    isKeeping = Boolean(kept);
  } catch {
    // The storage is full or forbidden. Leaving the page still warns.
  }
  tell("changed");
}

// Takes up what an earlier visit could not save.
export function resume() {
  const kept = draft.editable && localStorage.getItem(KEPT_AS);
  if (!kept || new URLSearchParams(location.search).has("theirs")) return;
  isKeeping = true;
  const { source, revision, queue } = JSON.parse(kept);
  become(source);
  Object.assign(draft, { revision, queue: queue.filter(({ travel }) => !travel) });
  send();
}

addEventListener("online", work);
