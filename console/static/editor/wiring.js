// Ports and connections: click one to add a node there, or drag from a port to connect it.

import { boxOf, viewportOf } from "../graph.js";
import { followDrag } from "../viewport.js";
import { send } from "./draft.js";
import { openPalette } from "./palette.js";
import { graph } from "./selection.js";

// The port or the connection that an element belongs to.
export function placeOf(element) {
  const holder = element?.closest("#graph :is(.port, .joint)");
  if (!holder) return null;
  const { port, target } = holder.dataset;
  return { node: holder.closest(".spot").dataset.name, port, target };
}

graph.addEventListener("click", ({ target }) => {
  if (target.matches("[data-disconnect]")) send({ do: "disconnect", ...placeOf(target) });
  else if (target.matches("button.port, [data-insert]")) openPalette(placeOf(target));
});

graph.addEventListener("pointerdown", (start) => {
  const port = start.target.closest("button.port");
  if (!port || start.button) return;
  const wire = document.createElementNS("http://www.w3.org/2000/svg", "path");
  wire.classList.add("wire");
  const { left, top, width, height } = boxOf(port);
  const [x, y] = [left + width / 2, top + height];
  let over = null;
  const stretch = (event) => {
    const to = viewportOf(graph).pointAt(event);
    const pull = Math.max(Math.abs(to.y - y) / 2, 24);
    wire.setAttribute("d", `M${x} ${y}C${x} ${y + pull} ${to.x} ${to.y - pull} ${to.x} ${to.y}`);
    graph.querySelector(".arrows").append(wire);
    over?.classList.remove("aimed");
    const under = document.elementFromPoint(event.clientX, event.clientY);
    over = under?.closest(".node, .port")?.parentElement.querySelector(".node");
    over?.classList.add("aimed");
  };
  followDrag(start, graph, stretch, ({ type }) => {
    wire.remove();
    over?.classList.remove("aimed");
    const place = placeOf(port);
    if (type !== "pointerup" || over?.dataset.node === place.node) return;
    if (over) send({ do: "connect", ...place, target: over.dataset.node });
    else openPalette(place);
  });
});
