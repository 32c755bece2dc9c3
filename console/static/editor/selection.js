// Which nodes are selected, and moving among them by keyboard and with a dragged rectangle.

import { boxOf, viewportOf } from "../graph.js";
import { followDrag } from "../viewport.js";

export const graph = document.querySelector("#graph");
export const cardOf = (name) => document.getElementById(`graph-card-${name}`);
export const cards = () => [...graph.querySelectorAll(".node")];
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class Selection extends Set {
  become(names) {
    this.clear();
    names.forEach((name) => this.add(name));
    this.paint();
  }

  toggle(name) {
    if (!this.delete(name)) this.add(name);
    this.paint();
  }

  paint() {
    this.forEach((name) => cardOf(name) || this.delete(name));
    cards().forEach((card) => card.classList.toggle("selected", this.has(card.dataset.node)));
    graph.dispatchEvent(new Event("changed", { bubbles: true }));
  }
}

export const selection = new Selection();

export function goTo(card) {
  card.focus({ preventScroll: true });
  viewportOf(graph).reveal(card);
}

// Up and down follow a connection where there is one. Otherwise it is the nearest that way.
function neighbour(card, [dx, dy]) {
  const [near, far] = dy > 0 ? ["source", "target"] : ["target", "source"];
  const connected = [...graph.querySelectorAll(".arrow")]
    .filter(({ dataset }) => dy && dataset[near] === card.dataset.node)
    .map(({ dataset }) => cardOf(dataset[far]));
  const centre = ({ left, top, width }) => [left + width / 2, top];
  const [x, y] = centre(boxOf(card));
  const ranked = (connected.length ? connected : cards())
    .map((other) => {
      const [ox, oy] = centre(boxOf(other));
      const [ahead, aside] = [(ox - x) * dx + (oy - y) * dy, (ox - x) * dy + (oy - y) * dx];
      return { other, ahead, distance: ahead + 3 * Math.abs(aside) };
    })
    .filter(({ ahead }) => ahead > 0);
  return ranked.sort((a, b) => a.distance - b.distance)[0]?.other;
}

graph.addEventListener(
  "keydown",
  (event) => {
    const card = event.target.closest(".spot")?.querySelector(".node");
    if (!card || !DIRECTIONS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = neighbour(card, DIRECTIONS[event.key]);
    if (!next) return;
    const kept = event.shiftKey ? [...selection, card.dataset.node] : [];
    goTo(next);
    selection.become([...kept, next.dataset.node]);
  },
  { capture: true },
);

graph.addEventListener("focusin", ({ target }) => {
  const name = target.closest(".spot")?.dataset.name;
  if (name && target.matches(":focus-visible") && !selection.has(name)) selection.become([name]);
});

graph.addEventListener("pointerdown", (start) => {
  if (!start.shiftKey || start.button || start.target.closest("button")) return;
  const band = Object.assign(document.createElement("div"), { className: "band" });
  const stretch = ({ clientX, clientY }) => {
    const [left, top] = [Math.min(clientX, start.clientX), Math.min(clientY, start.clientY)];
    const [width, height] = [Math.abs(clientX - start.clientX), Math.abs(clientY - start.clientY)];
    band.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
    graph.append(band);
    const from = viewportOf(graph).pointAt({ clientX: left, clientY: top });
    const to = viewportOf(graph).pointAt({ clientX: left + width, clientY: top + height });
    const touched = cards().filter((card) => {
      const { left, top, width, height } = boxOf(card);
      return left + width > from.x && left < to.x && top + height > from.y && top < to.y;
    });
    selection.become(touched.map((card) => card.dataset.node));
  };
  followDrag(start, graph, stretch, () => band.remove());
});
