// Sends what is entered in the node panel: one control at a time, as it is typed.

import { send } from "./draft.js";

const bench = document.querySelector("#workbench");
const openNode = () => document.querySelector("#panel").dataset.node;
const entriesOf = (form) => (form.matches("form") ? [...new FormData(form)] : []);

function sendControl(holder, more, options) {
  const about = Object.entries({
    do: "set",
    node: openNode(),
    control: holder.dataset.control,
    ...more,
  });
  send([...about, ...entriesOf(holder)], options);
}

bench.addEventListener("input", ({ target }) => {
  const holder = target.closest("[data-control]");
  if (!holder) return;
  const isTyped = !target.matches("select, [type=checkbox]");
  sendControl(holder, {}, isTyped ? { typing: `${openNode()} ${target.id}` } : {});
});

bench.addEventListener("change", ({ target }) => {
  if (target.id === "node-name") send({ do: "rename", node: openNode(), name: target.value });
});

bench.addEventListener("click", (event) => {
  const button = event.target.closest("[data-control] button[name=do]");
  if (!button) return;
  event.preventDefault();
  sendControl(button.closest("[data-control]"), { press: button.value });
});

// Enter in a box would press the form's first button, which may remove a row.
bench.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("[data-control] input")) event.preventDefault();
});

bench.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target.id !== "pin-form") return;
  send([["do", "pin"], ["node", openNode()], ...entriesOf(event.target)]);
});
