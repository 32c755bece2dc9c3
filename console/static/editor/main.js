// The editor. The server makes every edit and renders its result: these modules ask, and place it.

import { viewportOf } from "../graph.js";
import { jump } from "../source.js";
import { commands, open, showSource, showsSource } from "./commands.js";
import "./completing.js";
import { draft, isUnsaved, resume, send, settled, verbOf } from "./draft.js";
import "./panel.js";
import { place, show, showAlerts, showStanding } from "./screen.js";
import { cardOf, goTo, graph, selection } from "./selection.js";
import { follow } from "./testing.js";

const $ = (selector) => document.querySelector(selector);
const bench = $("#workbench");
const ENTRIES = ":is(input:not([type=hidden]), select, textarea):enabled";
const ANYWHERE = { Escape: "close", "mod+s": "save", "mod+enter": "testAgain" };
const OUTSIDE_BOXES = { "mod+z": "undo", "mod+shift+z": "redo", "mod+y": "redo" };
const ON_THE_CANVAS = {
  a: "add",
  d: "disable",
  F2: "rename",
  Delete: "remove",
  Backspace: "remove",
  "?": "showKeys",
  "mod+a": "selectAll",
  "mod+c": "copy",
  "mod+x": "cut",
  "mod+d": "duplicate",
};

// What the answers so far want done, once there is no edit left that would outdate it.
let due = {};

bench.addEventListener("answered", ({ detail: { edit, page } }) => {
  const { chosen, focus } = page.querySelector("#state").dataset;
  const isNew = ["add", "paste"].includes(verbOf(edit));
  due = { ...due, edit, page, ...(chosen && { chosen: JSON.parse(chosen) }) };
  if (focus || edit.focus !== undefined) due.focus = focus || edit.focus;
  if (chosen && isNew && draft.open === due.chosen[0]) due.focus = "";
  showAlerts(page);
  if (!draft.queue.length) catchUp();
});

bench.addEventListener("rested", () => due.page && !draft.queue.length && catchUp());

function catchUp() {
  const { page, edit, chosen, focus } = due;
  const focused = document.activeElement;
  const [wasOpen, wasInPanel] = [$("#panel").dataset.node ?? "", $("#panel").contains(focused)];
  due = {};
  if (draft.open) showSource(false);
  show(page, edit);
  if (chosen) selection.become(chosen);
  const address = place();
  if (!focused.isConnected)
    (document.getElementById(focused.id) ?? graph).focus({ preventScroll: true });
  const isVisit = wasOpen !== draft.open && edit.opens !== undefined && !edit.returning;
  history[isVisit ? "pushState" : "replaceState"](null, "", address);
  if (chosen && !wasInPanel) goTo(cardOf(chosen[0]));
  if (draft.open && wasOpen !== draft.open) viewportOf(graph).reveal(cardOf(draft.open));
  if (focus !== undefined && draft.open) enter(focus);
  follow();
}

function enter(id) {
  const places = [id, `form-${id}`, "own-settings", "settings"].map((each) =>
    document.getElementById(each),
  );
  const within = (holder) => (holder?.matches(ENTRIES) ? holder : holder?.querySelector(ENTRIES));
  const box = places.map(within).find(Boolean) ?? $("#close-panel");
  box.closest("details")?.toggleAttribute("open", true);
  box.focus();
  if (id === "label") box.select?.();
}

bench.addEventListener("refused", ({ detail: page }) => {
  $("#alerts").replaceChildren();
  if (!page?.querySelector("#state")) showAlerts(page);
});
bench.addEventListener("changed", showStanding);

$("#source").addEventListener("input", ({ target }) =>
  send({}, { text: target.value, typing: "source" }),
);
$("#publishing").addEventListener("submit", ({ target }) => {
  send({ publish: "", note: target.note.value }, { now: true });
});

document.addEventListener(
  "click",
  (event) => {
    const { target } = event;
    const [button, card, fault] = ["[data-command]", ".node", ".fault"].map((each) =>
      target.closest(each),
    );
    if (button && button.ariaDisabled !== "true") commands[button.dataset.command](button);
    if (card || fault) event.preventDefault();
    if (card) press(card, event);
    if (fault) goToFault(fault);
  },
  { capture: true },
);

function press(card, { shiftKey, ctrlKey, metaKey, detail: clicks }) {
  const name = card.dataset.node;
  if (shiftKey || ctrlKey || metaKey) return selection.toggle(name);
  selection.become([name]);
  if (!showsSource() || !jump(`#node-${encodeURIComponent(name)}`))
    open(name, clicks ? undefined : "");
}

function goToFault({ dataset, hash }) {
  const hasControl = /^(with|join|only_when|on_error|attempts|timeout|label|next|$)/.test(dataset.at);
  if (!showsSource() && hasControl && cardOf(dataset.of)) return open(dataset.of, dataset.at);
  showSource(true);
  jump(hash);
}

// A click on the bare canvas, and not the end of a drag.
graph.addEventListener("pointerdown", (down) => {
  const up = ({ clientX, clientY }) => {
    if (clientX !== down.clientX || clientY !== down.clientY) return;
    if (draft.open) commands.close();
    selection.become([]);
  };
  if (!down.target.closest(".spot, .zoom")) addEventListener("pointerup", up, { once: true });
});

document.addEventListener("keydown", (event) => {
  const { target, key, ctrlKey, metaKey, shiftKey, altKey } = event;
  if (event.defaultPrevented || altKey || event.isComposing || target.closest("dialog")) return;
  const name = ctrlKey || metaKey ? `mod+${shiftKey ? "shift+" : ""}${key.toLowerCase()}` : key;
  const onCanvas =
    target.closest("#graph, #tools") ||
    (target.matches("body, main") && getSelection().isCollapsed);
  const command =
    ANYWHERE[name] ??
    ((!target.matches("input, textarea") && OUTSIDE_BOXES[name]) ||
      (onCanvas && ON_THE_CANVAS[name]));
  if (!command) return;
  event.preventDefault();
  commands[command]();
});

document.addEventListener("paste", (event) => {
  if (event.defaultPrevented || document.activeElement.closest("input, textarea, dialog")) return;
  commands.paste(event.clipboardData.getData("text/plain"));
});

// A link waits the moment that it takes to save.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]:not([target])");
  if (!link || event.defaultPrevented || !draft.queue.length) return;
  event.preventDefault();
  await settled();
  location.assign(link.href);
});

// What a fault asks for, such as a connection, may have been made in another tab.
document.addEventListener("visibilitychange", () => !document.hidden && $(".fault") && send());

addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
addEventListener("popstate", () => {
  const name = new URLSearchParams(location.search).get("node") ?? "";
  if (name !== draft.open) send({}, { opens: name, returning: true });
});

if (draft.open) selection.add(draft.open);
if (/^#(line|node)-/.test(location.hash)) {
  showSource(true);
  jump(location.hash);
}
place();
resume();
follow();
