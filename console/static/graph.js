// Places the nodes and connections that the server rendered. Safe to call after every update.

import { arrange } from "./layout.js";
import { Viewport } from "./viewport.js";

// Narrower than this, a graph that runs from left to right would be too small to read.
const NARROW = 640;

const drawn = new WeakMap();
const placed = new WeakMap();

export function draw(graph) {
  if (!drawn.has(graph)) drawn.set(graph, { viewport: new Viewport(graph) });
  const state = drawn.get(graph);
  const all = (selector) => [...graph.querySelectorAll(selector)];
  const [spots, groups] = [all(".spot"), all(".arrow")];
  if (!spots.length) return;
  const arrows = groups.map(({ dataset: { source, port, target } }) => ({ source, port, target }));
  const isLevel = graph.dataset.direction === "LR" && graph.clientWidth >= NARROW;
  const given = [spots.map(describe), arrows, isLevel ? "LR" : "TB"];
  const shape = JSON.stringify(given);
  const reshaped = shape !== state.shape;
  if (reshaped) Object.assign(state, { shape, places: arrange(...given) });
  const { places, viewport } = state;

  spots.forEach((spot, index) => {
    place(spot.querySelector(".node"), places.nodes[index].card);
    portsOf(spot).forEach((port, at) => place(port, places.nodes[index].ports[at]));
  });
  groups.forEach((group, index) => {
    const { path, middle } = places.arrows[index];
    if (group.getAttribute("d") !== path) group.setAttribute("d", path);
    const joint = document.getElementById(`${group.id}-joint`);
    if (joint) place(joint, middle);
  });
  all(".loop-body").forEach((body) => place(body, places.bodies.get(body.dataset.loop)));
  if (reshaped) viewport.show(places);
}

export const viewportOf = (graph) => drawn.get(graph).viewport;

const portsOf = (spot) => [...spot.querySelectorAll(".port")];

function describe(spot) {
  const ports = portsOf(spot).map((port) => ({
    name: port.dataset.port,
    letters: port.textContent.length,
  }));
  const { name, loop, bodyPort } = spot.dataset;
  return { name, loop, bodyPort, ports };
}

function place(element, where) {
  const style = Object.entries(where)
    .map(([name, pixels]) => `${name}:${pixels}px`)
    .join(";");
  if (placed.get(element) !== style) element.style.cssText = style;
  placed.set(element, style);
}
