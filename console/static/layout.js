// Where a graph's nodes and connections go. It knows nothing of the page.

import { Graph, layout } from "./vendor/dagre/dagre.esm.js";

export const NODE = { width: 216, height: 48 };
const PORT = { height: 18, letter: 6.6, padding: 14 };
const ARROWHEAD = 7;

// `arrows` are {source, target, port}. Every x and y in the result is a centre.
export function arrange(names, arrows, direction) {
  const graph = new Graph({ multigraph: true });
  graph.setGraph({ rankdir: direction, nodesep: 20, edgesep: 16, ranksep: 38 });
  // By number, since dagre keeps nodes in plain objects and one may be named "constructor".
  const ids = new Map(names.map((name, index) => [name, `n${index}`]));
  ids.forEach((id) => graph.setNode(id, { ...NODE }));
  const edges = arrows.map(({ source, target, port }, index) => {
    const width = port ? port.length * PORT.letter + PORT.padding : 0;
    const edge = { width, height: port ? PORT.height : 0, labelpos: "c" };
    graph.setEdge(ids.get(source), ids.get(target), edge, `e${index}`);
    return edge;
  });
  layout(graph);
  const centre = (name) => graph.node(ids.get(name));
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: new Map(names.map((name) => [name, centre(name)])),
    arrows: edges.map((edge, index) => {
      const { source, target } = arrows[index];
      return { ...edge, path: curve(centre(source), edge, centre(target), direction) };
    }),
  };
}

// Leaves one node and meets the other square on, by way of dagre's points between them.
function curve(source, edge, target, direction) {
  const [dx, dy] = direction === "LR" ? [1, 0] : [0, 1];
  const reach = (dx * NODE.width + dy * NODE.height) / 2;
  const past = ({ x, y }, distance) => ({ x: x + dx * distance, y: y + dy * distance });
  // Between neighbours there is one point, which matters only if a label sits on it.
  const between = edge.points.length > 3 || edge.width ? edge.points.slice(1, -1) : [];
  const stops = [past(source, reach), ...between, past(target, -reach - ARROWHEAD)];
  const bends = stops.slice(1).map((to, index) => {
    const from = stops[index];
    const half = (dx * (to.x - from.x) + dy * (to.y - from.y)) / 2;
    return `C${spelled(past(from, half))} ${spelled(past(to, -half))} ${spelled(to)}`;
  });
  return `M${spelled(stops[0])}${bends.join("")}L${spelled(past(target, -reach))}`;
}

const spelled = ({ x, y }) => `${x} ${y}`;
