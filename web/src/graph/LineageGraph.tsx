import { ReactFlowProvider } from "@xyflow/react";
import { memo, type ReactNode, useEffect, useMemo } from "react";
import { useParameters } from "../address";
import { SaveButton } from "../parts/fields";
import { Loading, Notice, Problem } from "../parts/states";
import { Canvas, placed } from "./Canvas";
import { ExposureCard } from "./ExposureCard";
import { withExposures } from "./exposures";
import { type Drawing, drawingOf, plotted, spotlightOf } from "./geometry";
import { JobCard } from "./JobCard";
import { throughJobs } from "./jobs";
import { focusPanel, useKeys } from "./keys";
import { Legend } from "./Legend";
import { useLayout } from "./layout";
import { savePicture } from "./picture";
import { Stroke } from "./Stroke";
import { type Line, type Staging, staged } from "./scene";
import { chooseLine, showUses, unchoose } from "./selection";
import { type CardNode, TableCard } from "./TableCard";

const open = (what: Line["opens"]) => (typeof what === "string" ? chooseLine(what) : showUses(what));

const Lines = memo(({ of }: { of: Drawing["lines"] }) =>
  of.map(({ line, route }) => (
    // biome-ignore lint/a11y/noStaticElementInteractions: the keyboard reaches edges as buttons in the panel
    <g key={line.id} className="react-flow__edge" onClick={() => open(line.opens)}>
      <path className="reach" d={route.path} />
      <Stroke route={route} {...line} />
    </g>
  )),
);

const NODE_TYPES = { table: TableCard, job: JobCard, exposure: ExposureCard };
const BLANK: Drawing = { cards: [], lines: [] };

function useEscapeToUnchoose() {
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      if (event.key === "Escape" && !(event.target as Element).closest("input, select, dialog")) unchoose();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

function diagramOf(drawing: Drawing) {
  return {
    nodes: drawing.cards.map(
      ({ card, box }): CardNode => ({ id: card.id, type: card.kind, data: { card }, ...placed(box) }),
    ),
    lines: <Lines of={drawing.lines} />,
    spotlight: spotlightOf(drawing),
  };
}

type Props = {
  staging: Staging;
  /** The camera frames the graph anew when this changes. */
  subject: string;
  /** The lines above a saved picture: what it is of, and of when. */
  caption: string[];
  busy?: boolean;
  /** Notices, which float over the graph. */
  children?: ReactNode;
};

export function LineageGraph({ staging, subject, caption, busy, children }: Props) {
  const withJobs = useParameters().has("jobs");
  const toTheEnd = useParameters().get("direction") !== "upstream";
  const content = useMemo(() => {
    const [{ graph, focus, selection }, tables] = [staging, staged(staging)];
    const scene = focus && toTheEnd ? withExposures(tables, graph, focus, selection.column !== null) : tables;
    return { ...plotted(withJobs ? throughJobs(scene) : scene), subject: subject + withJobs };
  }, [staging, subject, withJobs, toTheEnd]);
  const { ready, error, busy: arranging } = useLayout(content);
  const drawing = useMemo(() => (ready ? drawingOf(ready.content, ready.arrangement) : BLANK), [ready]);
  const diagram = useMemo(() => diagramOf(drawing), [drawing]);
  const scene = ready?.content.scene ?? content.scene;
  const onKeyDown = useKeys(scene);
  useEscapeToUnchoose();

  if (error) return <Problem error={error} />;
  return (
    <section
      className={staging.selection.column ? "lineage tracing" : "lineage"}
      aria-label="Lineage graph"
      aria-busy={busy || arranging}
      onKeyDown={onKeyDown}
    >
      <button type="button" className="skip" onClick={focusPanel}>
        Skip to the panel (P, from any card)
      </button>
      <ReactFlowProvider>
        <Canvas
          {...diagram}
          nodeTypes={NODE_TYPES}
          subject={ready?.content.subject ?? ""}
          anchor={staging.selection.card ?? undefined}
          onPaneClick={unchoose}
        />
      </ReactFlowProvider>
      <div className="notices">
        {(busy || arranging) && <Loading>Drawing…</Loading>}
        {scene.bundled && <Notice>There are too many column edges to draw. Choose a column to see its own.</Notice>}
        {children}
      </div>
      <footer>
        <Legend scene={scene} />
        {ready && <SaveButton label="PNG" save={() => savePicture(drawing, caption, "png")} />}
        {ready && <SaveButton label="SVG" save={() => savePicture(drawing, caption, "svg")} />}
      </footer>
    </section>
  );
}
