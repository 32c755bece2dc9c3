// Puts the server's answer on the page, and leaves alone what the reader is in the middle of.

import { draw } from "../graph.js";
import { markFaults, showText } from "../source.js";
import { draft, isUnsaved, verbOf } from "./draft.js";
import { graph, selection } from "./selection.js";
import { showGraph } from "./stamps.js";

const $ = (selector) => document.querySelector(selector);
const TYPED_IN = "input, select, textarea";
// For each element, the HTML that the server sent for it.
const received = new WeakMap();

export function show(page, edit) {
  // First, since a panel that loses the focus has the page laid out, with any node not yet placed.
  showPanel(page.querySelector("#panel"), edit);
  const morph = (id) => Idiomorph.morph($(id), page.querySelector(id));
  $("#state").replaceWith(page.querySelector("#state"));
  ["#conflict", "#shelves"].forEach(morph);
  (page.querySelector("#top") ? ["#top", "#banners"] : ["#standing"]).forEach(morph);
  showGraph(page);
}

function showPanel(fresh, edit) {
  const panel = $("#panel");
  // Data that was unfolded, or a pin that is half typed, stays until the server's part changes.
  const lasting = [...fresh.querySelectorAll("#input, #given, #pin-form")];
  const sent = lasting.map((part) => [part.id, part.outerHTML]);
  if (panel.dataset.node !== fresh.dataset.node && verbOf(edit) !== "rename") {
    panel.replaceWith(fresh);
  } else {
    const same = sent.filter(([id, html]) => received.get(document.getElementById(id)) === html);
    const busy = document.activeElement.matches(TYPED_IN) && !edit.travel && !edit.fresh;
    const left = new Set(same.map(([id]) => document.getElementById(id)));
    // Only its own edit brings back a row that is still being filled in.
    const form = document.activeElement.closest("form");
    if (busy && !verbOf(edit)) left.add(form);
    Idiomorph.morph(panel, fresh, {
      ignoreActiveValue: busy,
      callbacks: { beforeNodeMorphed: (old) => !left.has(old) },
    });
  }
  sent.forEach(([id, html]) => received.set(document.getElementById(id), html));
  $("#workbench").classList.toggle("with-panel", !$("#panel").hidden);
  htmx.process($("#panel"));
}

export function showAlerts(page) {
  const toasts = page?.querySelectorAll(".toast") ?? [];
  if (toasts.length) $("#alerts").replaceChildren(...toasts);
}

export function place() {
  const view = $("#workbench").classList.contains("with-source") ? "source" : "";
  // What is being typed there is newer than the draft.
  if (view && !draft.queue.some(({ text }) => text !== undefined)) showText(draft.source);
  if (view) markFaults();
  selection.paint();
  draw(graph);
  const address = new URL(location);
  address.search = new URLSearchParams(
    Object.entries({ node: draft.open, view }).filter(([, v]) => v),
  );
  return address;
}

const STANDINGS = {
  offline: "Runwell is not answering. Your changes are kept here, and saved once it does.",
  signedOut: "You are signed out. Your changes are kept here, and saved once you sign in.",
};

export function showStanding() {
  const drawn = "drawn" in $("#state").dataset;
  const { past, future } = draft;
  const has = { drawn, past: past.length, future: future.length, chosen: drawn && selection.size };
  for (const tool of document.querySelectorAll("[data-needs]")) {
    tool.setAttribute("aria-disabled", !has[tool.dataset.needs]);
  }
  if (!draft.editable) return;
  const stuck = STANDINGS[draft.trouble] ?? (isUnsaved() && !draft.queue.length && "Not saved");
  const words = stuck || (isUnsaved() ? "Saving…" : "Saved");
  if ($("#saving").textContent !== words) $("#saving").textContent = words;
  $("#saving").classList.toggle("stuck", Boolean(stuck));
  // Typing there would replace the text that the waiting edits are yet to change.
  $("#source").readOnly = Boolean(draft.trouble) && draft.queue.some(verbOf);
}
