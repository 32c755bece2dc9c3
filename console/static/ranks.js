// Puts boxes in ranks, each after all that lead to it. `u` runs across the flow and `v` along it.

const GAP = { across: 28, along: 44, lane: 8 };
// A lane gives way to a box, so that the main line stays straight and what bypasses it goes round.
const LANE_WEIGHT = 0.001;
// Back, forth, back, forth: more changes nothing that the eye can see.
const SWEEPS = 2;

// Boxes are {breadth, depth}, and gain a centre `u` and a start `v`. Links are {from, to, side,
// span}: `side` orders a box's links, and `span` is the fewest ranks between the ends. Each gains
// `stops`, the boxes and lanes on its way, unless it closes a cycle. Returns the size of it all.
export function rank(boxes, links) {
  if (!boxes.length) return { breadth: 0, depth: 0 };
  const forward = numberRanks(boxes, links);
  const ranks = Object.values(Object.groupBy([...boxes, ...addLanes(forward)], (box) => box.rank));
  for (const row of ranks) {
    const keys = new Map(
      row.map((box) => [box, mean(box.before, ({ box, side }) => box.u + side)]),
    );
    row.sort((a, b) => keys.get(a) - keys.get(b));
    spread(row, "before");
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    ranks.toReversed().forEach((row) => spread(row, "after"));
    ranks.forEach((row) => spread(row, "before"));
  }
  const left = Math.min(...ranks.map(([first]) => first.u - first.breadth / 2));
  let [breadth, v] = [0, 0];
  for (const row of ranks) {
    const end = v + Math.max(...row.map((box) => box.depth));
    for (const box of row) Object.assign(box, { u: Math.round(box.u - left), v, end });
    breadth = Math.max(breadth, row.at(-1).u + row.at(-1).breadth / 2);
    v = end + GAP.along;
  }
  return { breadth, depth: v - GAP.along };
}

// Returns the links that go forward.
function numberRanks(boxes, links) {
  const leaving = Map.groupBy(links, (link) => link.from);
  const [seen, finished, forward] = [new Set(), new Set(), []];
  function visit(box) {
    if (seen.has(box)) return;
    seen.add(box);
    Object.assign(box, { rank: 0, u: 0, weight: 1, before: [], after: [] });
    const own = leaving.get(box) ?? [];
    own.forEach((link) => visit(link.to));
    forward.push(...own.filter((link) => finished.has(link.to)));
    finished.add(box);
  }
  boxes.forEach(visit);
  forward.reverse();
  for (const { from, to, span } of forward) to.rank = Math.max(to.rank, from.rank + span);
  return forward;
}

// A link that skips a rank keeps a lane free in it. Links to the same box share their lanes.
function addLanes(links) {
  const lanes = [];
  for (const link of links) {
    link.to.lanes ??= [];
    link.stops = [link.from];
    for (let rank = link.from.rank + 1; rank < link.to.rank; rank++) {
      if (!link.to.lanes[rank]) {
        const lane = { breadth: GAP.lane, depth: 0, weight: LANE_WEIGHT, before: [], after: [] };
        lanes.push((link.to.lanes[rank] = { ...lane, rank, u: 0 }));
      }
      link.stops.push(link.to.lanes[rank]);
    }
    link.stops.push(link.to);
    // What follows a loop's body stands under the loop, and not under the lane beside the body.
    if (link.span > 1) link.to.before.push({ box: link.from, side: 0 });
    link.stops.slice(1).forEach((box, index) => {
      box.before.push({ box: link.stops[index], side: index ? 0 : link.side });
      link.stops[index].after.push({ box });
    });
  }
  return lanes;
}

// Each box goes as near to its neighbours as it can. Those that would overlap move as one block.
function spread(row, neighbours) {
  const blocks = [];
  for (const box of row) {
    const wanted = box[neighbours].length ? mean(box[neighbours], ({ box }) => box.u) : box.u;
    const room = box.breadth + GAP.across;
    let block = { boxes: [box], weight: box.weight, room, start: wanted - room / 2 };
    while (blocks.length && blocks.at(-1).start + blocks.at(-1).room > block.start) {
      block = joined(blocks.pop(), block);
    }
    blocks.push(block);
  }
  for (let { boxes, start } of blocks) {
    for (const box of boxes) {
      box.u = start + (box.breadth + GAP.across) / 2;
      start += box.breadth + GAP.across;
    }
  }
}

function joined(a, b) {
  const weight = a.weight + b.weight;
  const start = (a.start * a.weight + (b.start - a.room) * b.weight) / weight;
  return { boxes: [...a.boxes, ...b.boxes], weight, room: a.room + b.room, start };
}

function mean(neighbours, value) {
  const sum = (part) => neighbours.reduce((total, each) => total + each.box.weight * part(each), 0);
  return sum(value) / sum(() => 1) || 0;
}
