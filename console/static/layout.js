// Where a graph's nodes, ports, loop bodies and connections go. It knows nothing of the page.

import { rank } from "./ranks.js";

const NODE = { width: 216, height: 52 };
const PORT = { height: 18, letter: 6.7, padding: 16, gap: 4, overlap: 6 };
const BODY = { padding: 20, heading: 34 };

// Nodes are {name, loop, bodyPort, ports: [{name, letters}]}, and arrows {source, port, target}.
// Every place in the result is {left, top, width, height}.
export function arrange(nodes, arrows, direction) {
  const upright = direction === "TB";
  const boxes = new Map(nodes.map((node) => [node.name, boxOf(node, upright)]));
  const bodies = new Map(nodes.filter(({ loop }) => loop).map(({ loop }) => [loop, {}]));
  const whole = {};
  for (const box of boxes.values()) box.within = bodies.get(box.loop) ?? whole;
  for (const [loop, body] of bodies) body.within = boxes.get(loop).within;
  const links = arrows.map((arrow) => linkOf(arrow, boxes, bodies));

  // A body is arranged by itself, and is then one large box among its loop's neighbours.
  const members = Map.groupBy([...boxes.values(), ...bodies.values()], (box) => box.within);
  const inside = Map.groupBy(links, (link) => link.from.within);
  (function measure(group) {
    const own = members.get(group) ?? [];
    own.filter((box) => members.has(box)).forEach(measure);
    const { breadth, depth } = rank(own, inside.get(group) ?? []);
    const [across, along] = upright ? [0, BODY.heading] : [BODY.heading, 0];
    const room = (before) => (group === whole ? [0, 0] : [before || BODY.padding, BODY.padding]);
    const [[left, right], [top, bottom]] = [room(across), room(along)];
    Object.assign(group, {
      left,
      top,
      breadth: left + breadth + right,
      depth: top + depth + bottom,
    });
  })(whole);

  const originOf = (group) => {
    if (group === whole) return { u: 0, v: 0 };
    const { u, v } = at(group);
    return { u: u - group.breadth / 2 + group.left, v: v + group.top };
  };
  const at = (box, within = box.within) => {
    const { u, v } = originOf(within);
    return { u: u + box.u, v: v + box.v, end: v + box.end };
  };
  const point = ({ u, v }) => (upright ? { left: u, top: v } : { left: v, top: u });
  const size = ({ breadth, depth }) =>
    upright ? { width: breadth, height: depth } : { width: depth, height: breadth };
  const place = ({ u, v }, part) => ({
    ...point({ u: u + (part.side ?? 0) - part.breadth / 2, v: v + (part.start ?? 0) }),
    ...size(part),
  });
  return {
    ...size(whole),
    bodies: new Map([...bodies].map(([loop, body]) => [loop, place(at(body), body)])),
    nodes: [...boxes.values()].map((box) => ({
      card: place(at(box), box.card),
      ports: box.ports.map((port) => place(at(box), port)),
    })),
    arrows: links.map((link) => route(link, at, point)),
  };
}

// Ports stand in a row under an upright node, and in a column beside a level one.
function boxOf(node, upright) {
  const ports = node.ports.map(({ name, letters }) => {
    const width = letters ? Math.round(letters * PORT.letter) + PORT.padding : PORT.height;
    const [breadth, depth] = upright ? [width, PORT.height] : [PORT.height, width];
    return { name, breadth, depth };
  });
  const needed = ports.reduce((sum, port) => sum + port.breadth + PORT.gap, -PORT.gap);
  const [least, depth] = upright ? [NODE.width, NODE.height] : [NODE.height, NODE.width];
  const card = { breadth: Math.max(least, needed + 2 * PORT.overlap), depth };
  let edge = -needed / 2;
  for (const port of ports) {
    Object.assign(port, { side: edge + port.breadth / 2, start: depth - PORT.overlap });
    edge += port.breadth + PORT.gap;
  }
  const reach = Math.max(depth, ...ports.map((port) => port.start + port.depth));
  return { ...node, ports, card, breadth: card.breadth, depth: reach };
}

// It joins the two boxes, of those that hold its ends, that are in the same group.
function linkOf(arrow, boxes, bodies) {
  const [source, target] = [boxes.get(arrow.source), boxes.get(arrow.target)];
  const holders = (box) => (box.within ? [box, ...holders(box.within)] : []);
  const beside = (box) => holders(target).find((other) => other.within === box.within);
  const from = holders(source).find(beside);
  const port = source.ports.find(({ name }) => name === arrow.port);
  const followsBody = bodies.has(source.name) && arrow.port !== source.bodyPort;
  const exit = {
    side: port?.side ?? 0,
    reach: port ? port.start + port.depth / 2 : source.card.depth,
  };
  return { source, target, from, to: beside(from), span: followsBody ? 2 : 1, ...exit };
}

// Straight through each rank, and bending only in the gaps between them.
function route({ source, target, from, to, side, reach, stops }, at, point) {
  const start = { u: at(source).u + side, v: at(source).v + reach };
  const finish = at(target);
  const lanes = (stops ?? []).slice(1, -1).map((lane) => at(lane, from.within));
  const points = [
    start,
    { u: start.u, v: at(from).end },
    ...lanes.flatMap((lane) => [lane, { u: lane.u, v: lane.end }]),
    { u: finish.u, v: at(to).v - 6 },
  ];
  const spelled = (where) => Object.values(point(where)).join(" ");
  const bends = points.slice(1).map((next, index) => {
    const last = points[index];
    const pull = Math.abs(next.v - last.v) * 0.6;
    const handles = [
      { u: last.u, v: last.v + pull },
      { u: next.u, v: next.v - pull },
    ];
    return `C${[...handles, next].map(spelled).join(" ")}`;
  });
  const middle = { u: (points[1].u + points[2].u) / 2, v: (points[1].v + points[2].v) / 2 };
  return { path: `M${spelled(start)}${bends.join("")}L${spelled(finish)}`, middle: point(middle) };
}
