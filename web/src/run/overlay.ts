import type { Diff, Graph } from "../api/answers";
import { flowKey, merged, NOTHING } from "../graph/graphs";
import type { Mark } from "../graph/scene";
import { bare, columnKey, keyOf } from "../names";

/** A run's graph with what the other run had drawn in as well, and a mark on all that differs. */
export function overlaid(own: Graph, diff: Diff): { graph: Graph; marks: Map<string, Mark> } {
  const { added, removed } = diff.columnEdges;
  const known = new Set(own.datasets.map(keyOf));
  const lost = [
    ...diff.inputs.removed,
    ...diff.outputs.removed,
    ...removed.flatMap((edge) => [edge.source, edge.target]),
  ];
  const datasets = lost
    .filter((table) => !known.has(keyOf(table)))
    .map((table) => ({ ...bare(table), hidden: table.hidden, aliases: [] }));
  const rewritten = diff.rewritten.map(({ after }) => after);

  const marks = new Map<string, Mark>();
  const mark = (kind: Mark, keys: string[]) => {
    for (const key of keys) marks.set(key, kind);
  };
  mark(
    "rewritten",
    [...added, ...removed, ...rewritten].map((edge) => columnKey(edge.target)),
  );
  mark("rewritten", rewritten.map(flowKey));
  mark("added", [...added.map(flowKey), ...[...diff.inputs.added, ...diff.outputs.added].map(keyOf)]);
  mark("removed", [...removed.map(flowKey), ...datasets.map(keyOf)]);
  for (const change of diff.schema) {
    const key = (column: string) => columnKey({ ...change.dataset, column });
    mark("added", change.added.map(key));
    mark("removed", change.removed.map(key));
    mark(
      "rewritten",
      change.retyped.map(({ column }) => key(column)),
    );
  }
  return { graph: merged([own, { ...NOTHING, datasets, columnEdges: removed }]), marks };
}
