/* Where the boxes and lines of a lineage graph go. */
import dagre from "@dagrejs/dagre";

export interface Resource {
  label: string;
  type?: string;
  parents: string[];
}

export interface Flow {
  from: string;
  to: string;
  kind: string;
}

interface Point {
  x: number;
  y: number;
}

export interface Box extends Resource, Point {
  columns: string[];
  height: number;
}

/* graph.css has the same sizes. */
export const BOX = { width: 164, head: 48, row: 22 };

/** `model.column` in its two parts; either may hold dots. */
export function splitColumn(label: string, known: { has(model: string): boolean }) {
  let dot = label.lastIndexOf(".");
  for (let at = dot; at > 0; at = label.lastIndexOf(".", at - 1))
    if (known.has(label.slice(0, at))) {
      dot = at;
      break;
    }
  return [label.slice(0, dot), label.slice(dot + 1)];
}

function curve(points: Point[]) {
  const bends = points.slice(1).map(({ x, y }, place) => {
    const middle = (points[place].x + x) / 2;
    return `C${middle},${points[place].y} ${middle},${y} ${x},${y}`;
  });
  return `M${points[0].x},${points[0].y}${bends.join("")}`;
}

/** A flow may lead beyond the resources, which then gain a box for it. */
function gather(resources: Resource[], flows: Flow[]) {
  const boxes = new Map<string, Box>();
  const add = (resource: Resource) => {
    const box = { ...resource, parents: [...resource.parents], columns: [], height: 0, x: 0, y: 0 };
    boxes.set(resource.label, box);
    return box as Box;
  };
  resources.forEach(add);
  const port = (label: string) => {
    const [model, column] = splitColumn(label, boxes);
    const box = boxes.get(model) ?? add({ label: model, parents: [] });
    if (!box.columns.includes(column)) box.columns.push(column);
    return { box, column };
  };
  const links = flows.map((flow) => ({
    from: port(flow.from),
    to: port(flow.to),
    kind: flow.kind,
  }));
  for (const { from, to } of links)
    if (from.box !== to.box && !to.box.parents.includes(from.box.label))
      to.box.parents.push(from.box.label);
  return { boxes, links };
}

export function layOut(resources: Resource[], flows: Flow[]) {
  const { boxes, links } = gather(resources, flows);
  /* dagre keeps nodes in a plain object, where a name such as "constructor" is taken. */
  const key = (label: string) => `:${label}`;
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 18, edgesep: 8, ranksep: 44, marginx: 20, marginy: 20 });
  for (const box of boxes.values()) {
    box.height = BOX.head + (box.columns.length && box.columns.length * BOX.row + 6);
    graph.setNode(key(box.label), { width: BOX.width, height: box.height });
  }
  const pairs = [...boxes.values()].flatMap((child) =>
    child.parents.flatMap((label) => boxes.get(label) ?? []).map((parent) => ({ parent, child })),
  );
  for (const { parent, child } of pairs) graph.setEdge(key(parent.label), key(child.label), {});
  dagre.layout(graph);
  for (const box of boxes.values()) {
    const { x, y } = graph.node(key(box.label));
    Object.assign(box, { x: x - BOX.width / 2, y: y - box.height / 2 });
  }

  /* dagre gives a point in each gap and each rank that an edge crosses; those in ranks matter. */
  const line = (parent: Box, child: Box, leaving: number, arriving: number) => {
    const points: Point[] = graph.edge(key(parent.label), key(child.label))?.points ?? [];
    const crossings = points.slice(2, -2).filter((_, place) => place % 2 === 0);
    return curve([
      { x: parent.x + BOX.width, y: parent.y + leaving },
      ...crossings.flatMap(({ x, y }) =>
        [-1, 1].map((side) => ({ x: x + (side * BOX.width) / 2, y })),
      ),
      { x: child.x, y: child.y + arriving },
    ]);
  };
  const rowOf = ({ box, column }: (typeof links)[0]["from"]) =>
    BOX.head + (box.columns.indexOf(column) + 0.5) * BOX.row;
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    boxes: [...boxes.values()].sort((a, b) => a.x - b.x || a.y - b.y),
    edges: pairs.map(({ parent, child }) => ({
      parent: parent.label,
      path: line(parent, child, BOX.head / 2, BOX.head / 2),
    })),
    flows: links.map(({ from, to, kind }) => ({
      kind,
      path: line(from.box, to.box, rowOf(from), rowOf(to)),
    })),
  };
}
