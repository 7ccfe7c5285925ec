import { type Edge, type EdgeProps, ReactFlowProvider } from "@xyflow/react";
import { memo, type ReactNode, useEffect, useMemo } from "react";
import { columnKey } from "../names";
import { Loading, Notice, Problem } from "../parts/states";
import { Canvas, placed } from "./Canvas";
import { boxOf, plotted, type Route, routeOf } from "./geometry";
import { moveFocus } from "./keys";
import { Legend } from "./Legend";
import { useLayout } from "./layout";
import { Stroke } from "./Stroke";
import { type Line, type Staging, staged } from "./scene";
import { chooseLine, unchoose } from "./selection";
import { type CardNode, TableCard } from "./TableCard";

type LineEdge = Edge<{ line: Line; route: Route }, "line">;

const DrawnLine = memo(({ data }: EdgeProps<LineEdge>) => {
  if (!data) return null;
  const { look, mark, lit, dim, chosen } = data.line;
  return (
    <>
      <path className="reach" d={data.route.path} />
      <Stroke
        route={data.route}
        look={mark ? { ...look, signs: [mark] } : look}
        className={chosen ? "chosen" : lit ? "lit" : dim ? "dim" : ""}
      />
    </>
  );
});

const NODE_TYPES = { card: TableCard };
const EDGE_TYPES = { line: DrawnLine };

function useEscapeToUnchoose() {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.key === "Escape" && !(event.target as Element).closest("input, select, dialog")) unchoose();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

type Props = {
  staging: Staging;
  /** The camera frames the graph anew when this changes. */
  subject: string;

  busy?: boolean;
  /** Notices, which float over the graph. */
  children?: ReactNode;
};

export function LineageGraph({ staging, subject, busy, children }: Props) {
  const content = useMemo(() => {
    const scene = staged(staging);
    const { column } = staging.selection;
    const lit = new Set(scene.cards.filter((card) => !card.dim).map((card) => card.id));
    return { ...plotted(scene), subject, spotlight: column ? { name: columnKey(column), nodes: lit } : undefined };
  }, [staging, subject]);
  const { ready, error, busy: arranging } = useLayout(content);
  const { nodes, edges } = useMemo(() => {
    if (!ready) return { nodes: [], edges: [] };
    const { content: plot, arrangement } = ready;
    const nodes = plot.scene.cards.flatMap((card): CardNode[] => {
      const box = boxOf(plot, arrangement, card.id);
      return box ? [{ id: card.id, type: "card", data: { card }, ...placed(box) }] : [];
    });
    // Later lines are drawn on top, and take the clicks.
    const lines = plot.scene.lines.toSorted(
      (one, other) => Number(one.lit || !!one.mark) - Number(other.lit || !!other.mark),
    );
    const edges = lines.flatMap((line): LineEdge[] => {
      const route = routeOf(plot, arrangement, line);
      return route
        ? [{ id: line.id, type: "line", source: line.from.card, target: line.to.card, data: { line, route } }]
        : [];
    });
    return { nodes, edges };
  }, [ready]);
  useEscapeToUnchoose();

  if (error) return <Problem error={error} />;
  const scene = ready?.content.scene ?? content.scene;
  return (
    <section
      className={staging.selection.column ? "lineage tracing" : "lineage"}
      aria-label="Lineage graph"
      aria-busy={busy || arranging}
      onKeyDown={(event) => moveFocus(event, scene)}
    >
      <ReactFlowProvider>
        <Canvas
          nodes={nodes}
          edges={edges}
          nodeTypes={NODE_TYPES}
          edgeTypes={EDGE_TYPES}
          subject={ready?.content.subject ?? ""}
          anchor={staging.selection.card ?? undefined}
          spotlight={ready?.content.spotlight}
          onEdgeClick={(_, edge) => chooseLine(edge.id)}
          onPaneClick={unchoose}
        />
      </ReactFlowProvider>
      <div className="notices">
        {(busy || arranging) && <Loading>Drawing…</Loading>}
        {scene.bundled && <Notice>There are too many column edges to draw. Choose a column to see its own.</Notice>}
        {children}
      </div>
      <Legend scene={scene} />
    </section>
  );
}
