import { type Edge, type EdgeProps, type Node, type NodeProps, ReactFlowProvider } from "@xyflow/react";
import { useMemo } from "react";
import { go } from "../address";
import type { PlanNode } from "../api/answers";
import { Anchors, Canvas, placed } from "../graph/Canvas";
import { type Outline, type Point, useLayout } from "../graph/layout";
import { Loading, Problem } from "../parts/states";

const WIDTH = 270;
const HEAD = 32;
const LINE = 17;
const LETTERS_PER_LINE = 32;
const MOST_LINES = 4;

export type Operator = { node: PlanNode; feeds: number | null };
type OperatorNode = Node<{ node: PlanNode; chosen: boolean }, "operator">;
type FeedEdge = Edge<{ points: Point[] }, "feed">;

/** The root comes first. */
export function operatorsOf(root: PlanNode): Operator[] {
  const operators: Operator[] = [{ node: root, feeds: null }];
  for (const [place, { node }] of operators.entries())
    operators.push(...node.children.map((child) => ({ node: child, feeds: place })));
  return operators;
}

function captionOf({ dataset, detail, columns }: PlanNode): string {
  if (dataset) return dataset.hidden ? "hidden" : dataset.name;
  return detail ?? columns.map((column) => column.name).join(", ");
}

const linesOf = (node: PlanNode) => Math.min(MOST_LINES, Math.ceil(captionOf(node).length / LETTERS_PER_LINE));

function OperatorBox({ id, data: { node, chosen } }: NodeProps<OperatorNode>) {
  return (
    <>
      <Anchors />
      <button
        type="button"
        className="operator"
        data-kind={node.kind}
        aria-pressed={chosen}
        onClick={() => go({ operator: id })}
      >
        <strong>
          <span className="badge">{node.kind}</span> <span>{node.name.toLowerCase() !== node.kind && node.name}</span>
        </strong>
        <code style={{ WebkitLineClamp: linesOf(node) }}>{captionOf(node)}</code>
      </button>
    </>
  );
}

function Feed({ data }: EdgeProps<FeedEdge>) {
  const points = data?.points ?? [];
  const tip = points.at(-1);
  const steps = points.map(({ x, y }, place) => {
    const from = points[place - 1];
    return from ? `C${from.x},${(from.y + y) / 2} ${x},${(from.y + y) / 2} ${x},${y}` : `M${x},${y}`;
  });
  return (
    <g className="line table">
      <path className="stroke" d={steps.join(" ")} />
      {tip && <path className="arrow" d={`M${tip.x},${tip.y} l-4,-7 h8 z`} />}
    </g>
  );
}

const NODE_TYPES = { operator: OperatorBox };
const EDGE_TYPES = { feed: Feed };

export function PlanDiagram({ operators, chosen }: { operators: Operator[]; chosen: number }) {
  const content = useMemo(() => {
    const outline: Outline = {
      boxes: operators.map(({ node }) => ({
        width: WIDTH,
        height: HEAD + (linesOf(node) && linesOf(node) * LINE + 6),
      })),
      joins: operators.flatMap(({ feeds }, place): [number, number][] => (feeds === null ? [] : [[place, feeds]])),
      direction: "TB",
      gap: 30,
    };
    return { operators, outline };
  }, [operators]);
  const { ready, error } = useLayout(content);

  const { nodes, edges } = useMemo(() => {
    const boxes = ready?.arrangement.boxes ?? [];
    const nodes = (ready?.content.operators ?? []).flatMap(({ node }, place): OperatorNode[] => {
      const box = boxes[place];
      return box
        ? [{ id: String(place), type: "operator", data: { node, chosen: place === chosen }, ...placed(box) }]
        : [];
    });
    const edges = (ready?.content.outline.joins ?? []).flatMap(([from, to]): FeedEdge[] => {
      const [source, target] = [boxes[from], boxes[to]];
      if (!source || !target) return [];
      const points = [
        { x: source.x + WIDTH / 2, y: source.y + source.height },
        { x: target.x + WIDTH / 2, y: target.y },
      ];
      return [{ id: String(from), type: "feed", source: String(from), target: String(to), data: { points } }];
    });
    return { nodes, edges };
  }, [ready, chosen]);

  if (!ready) return error ? <Problem error={error} /> : <Loading>Drawing…</Loading>;
  return (
    <section className="lineage" aria-label="Plan">
      <ReactFlowProvider>
        <Canvas
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          subject="plan"
          anchor={String(chosen)}
        />
      </ReactFlowProvider>
    </section>
  );
}
