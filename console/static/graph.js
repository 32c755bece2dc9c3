// Places the nodes and connections that the server rendered. Safe to call after every update.

import { NODE, arrange } from "./layout.js";
import { Viewport } from "./viewport.js";

// Narrower than this, a graph that runs from left to right would be too small to read.
const NARROW = 640;

const drawn = new WeakMap();

export function draw(graph) {
  const nodes = [...graph.querySelectorAll(".node")];
  const groups = [...graph.querySelectorAll(".arrow")];
  if (!nodes.length) return;
  const names = nodes.map((node) => node.dataset.node);
  const arrows = groups.map((group) => ({ ...group.dataset, port: group.textContent.trim() }));
  const direction = graph.clientWidth < NARROW ? "TB" : graph.dataset.direction;

  if (!drawn.has(graph)) drawn.set(graph, { viewport: new Viewport(graph) });
  const state = drawn.get(graph);
  const shape = JSON.stringify([names, arrows, direction]);
  const reshaped = shape !== state.shape;
  if (reshaped) Object.assign(state, { shape, places: arrange(names, arrows, direction) });

  nodes.forEach((node) => placeNode(node, state.places.nodes.get(node.dataset.node)));
  groups.forEach((group, index) => placeArrow(group, state.places.arrows[index]));
  if (reshaped) state.viewport.show(state.places);
}

function placeNode(node, { x, y }) {
  node.style.left = `${x - NODE.width / 2}px`;
  node.style.top = `${y - NODE.height / 2}px`;
  node.style.width = `${NODE.width}px`;
  node.style.height = `${NODE.height}px`;
}

function placeArrow(group, { path, x, y, width, height }) {
  group.querySelector("path").setAttribute("d", path);
  const port = group.querySelector(".port");
  if (!port) return;
  port.setAttribute("transform", `translate(${x} ${y})`);
  const box = { x: -width / 2, y: -height / 2, width, height };
  for (const [name, value] of Object.entries(box)) port.firstChild.setAttribute(name, value);
}
