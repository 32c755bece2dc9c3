// Places the nodes and connections that the server rendered. Safe to call after every update.

import { arrange } from "./layout.js";
import { Viewport } from "./viewport.js";

// Narrower than this, a graph that runs from left to right would be too small to read.
const NARROW = 640;

// A spot is clipped to its box, which leaves this much for a shadow, or for a joint's buttons.
const AROUND = 32;

const drawn = new WeakMap();
const placed = new WeakMap();
const boxes = new WeakMap();

export function draw(graph) {
  if (!drawn.has(graph)) drawn.set(graph, { viewport: new Viewport(graph, boxOf) });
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

  const middles = new Map();
  groups.forEach((group, index) => {
    const { path, middle } = places.arrows[index];
    if (group.getAttribute("d") !== path) group.setAttribute("d", path);
    middles.set(`${group.id}-joint`, middle);
  });
  spots.forEach((spot, index) => {
    const { card, ports } = places.nodes[index];
    placeTogether(spot, [
      [spot.querySelector(".node"), card],
      ...portsOf(spot).map((port, at) => [port, ports[at]]),
      ...[...spot.querySelectorAll(".joint")].map((joint) => [joint, middles.get(joint.id)]),
    ]);
  });
  all(".loop-body").forEach((body) => place(body, places.bodies.get(body.dataset.loop)));
  if (reshaped) viewport.show(places);
}

export const viewportOf = (graph) => drawn.get(graph).viewport;

// Where a node or a port is on the canvas. Asking the page would lay out those that are out of sight.
export const boxOf = (element) => boxes.get(element);

const portsOf = (spot) => [...spot.querySelectorAll(".port")];

function describe(spot) {
  const ports = portsOf(spot).map((port) => ({
    name: port.dataset.port,
    letters: port.textContent.length,
  }));
  const { name, loop, bodyPort } = spot.dataset;
  return { name, loop, bodyPort, ports };
}

// The browser skips a spot that is out of sight, and one that only moves has one style to change.
function placeTogether(spot, parts) {
  const extent = (start, length) => {
    const least = Math.floor(Math.min(...parts.map(([, box]) => box[start]))) - AROUND;
    const most = Math.max(...parts.map(([, box]) => box[start] + (box[length] ?? 0))) + AROUND;
    return [least, most - least];
  };
  const [[left, width], [top, height]] = [extent("left", "width"), extent("top", "height")];
  place(spot, { left, top, width, height });
  for (const [part, box] of parts) {
    boxes.set(part, box);
    place(part, { ...box, left: box.left - left, top: box.top - top });
  }
}

function place(element, where) {
  const style = Object.entries(where)
    .map(([name, pixels]) => `${name}:${pixels}px`)
    .join(";");
  if (placed.get(element) !== style) element.style.cssText = style;
  placed.set(element, style);
}
