// Starts a test once the draft is saved, and follows it on the canvas.

import { draft, send, settled } from "./draft.js";

const bench = document.querySelector("#workbench");
// In milliseconds. A test waits only for its iterations or a call, and may do so for long.
const LOOKS_EVERY = { testing: 400, waiting: 1000 };

let timer = 0;

export function follow() {
  clearTimeout(timer);
  const { dataset } = document.querySelector("#state");
  const pause = Object.entries(LOOKS_EVERY).find(([name]) => name in dataset)?.[1];
  const look = () => (draft.queue.length || document.hidden ? follow() : send());
  if (pause) timer = setTimeout(look, pause);
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-test]");
  if (!button) return;
  const { test, again, until } = button.dataset;
  if (!(await settled())) return;
  const token = bench.querySelector("[name=csrf_token]").value;
  const values = again === undefined ? {} : { csrf_token: token, until: until ?? "" };
  const options = { target: "body", swap: "beforeend", values };
  htmx.ajax(again === undefined ? "GET" : "POST", test, options);
});

document.body.addEventListener("testStarted", (event) => {
  event.preventDefault();
  send();
});
