import type { ReactNode } from "react";
import type { ColumnEdge, ColumnRef, Graph } from "../api/answers";
import { columnKey, distinct } from "../names";
import { Few } from "../parts/Few";
import { Section } from "../parts/layout";
import { DatasetLink } from "../parts/links";
import { Notice } from "../parts/states";
import { lookOf, strokeOf } from "./looks";
import { Sample } from "./Stroke";
import { lineId } from "./scene";
import { chooseLine } from "./selection";

/** Edges as buttons, which is how the keyboard reaches them. */
export function FlowList({ flows, label }: { flows: ColumnEdge[]; label: (edge: ColumnEdge) => ReactNode }) {
  return (
    <Few of={distinct(flows, (edge) => lineId(edge.source, edge.target) + strokeOf(edge))} first={8} className="flows">
      {(edge) => (
        <button type="button" onClick={() => chooseLine(lineId(edge.source, edge.target))}>
          <Sample look={lookOf([edge])} /> <span className="name">{label(edge)}</span>
        </button>
      )}
    </Few>
  );
}

const placeName = ({ name, column, hidden }: ColumnRef) =>
  hidden ? (
    "hidden"
  ) : (
    <>
      {column ?? "all rows"} <small>{name}</small>
    </>
  );

/** One column's own edges, and its gap if it has one. */
export function ColumnFlows({ graph, column }: { graph: Graph; column: ColumnRef }) {
  const key = columnKey(column);
  const into = graph.columnEdges.filter((edge) => columnKey(edge.target) === key);
  const out = graph.columnEdges.filter((edge) => columnKey(edge.source) === key);
  const gap = graph.gaps.find((item) => columnKey(item) === key);
  const expression = into.find((edge) => edge.expression && edge.type !== "INDIRECT")?.expression;
  return (
    <>
      {gap && (
        <Notice>
          {gap.reason === "literal" ? "A literal: it has no sources." : `Its lineage is unknown: ${gap.reason}.`}
          {gap.function && ` It is made by ${gap.function}.`}
        </Notice>
      )}
      {gap && gap.inputs.length > 0 && (
        <Section title="May come from">
          <Few of={gap.inputs}>{(input) => <DatasetLink to={input} />}</Few>
        </Section>
      )}
      {into.length > 0 && (
        <Section title="Comes from">
          <FlowList flows={into} label={(edge) => placeName(edge.source)} />
          {expression && <code className="expression">{expression}</code>}
        </Section>
      )}
      {out.length > 0 && (
        <Section title="Goes to">
          <FlowList flows={out} label={(edge) => placeName(edge.target)} />
        </Section>
      )}
      {!gap && !into.length && !out.length && <p className="faint">No edge in this view touches it.</p>}
    </>
  );
}
