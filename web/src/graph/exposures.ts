/** Draws exposures as the last cards: those of the graph's own table, and of the tables downstream of it. */

import type { Graph, GraphDataset, GraphExposure } from "../api/answers";
import { bare, keyOf, labelsOf, shortColumn } from "../names";
import { counted } from "../wording";
import { BLANK, type Card, LABEL_LETTERS, type Line, type Scene, whole } from "./scene";

// For each table. One more card stands for the rest, which its Uses tab lists.
const MOST_CARDS = 6;
const FIRST = ["dashboard", "chart"];

const idOf = ({ type, name, url }: GraphExposure) => `exposure${JSON.stringify([type, name, url])}`;
const overlap = (one: string, other: string) => `${one}.`.startsWith(`${other}.`) || `${other}.`.startsWith(`${one}.`);
const uses = ({ columns }: GraphExposure, column: string) => columns.some((own) => overlap(own, column));

function downstreamOf(graph: Graph, focus: string): GraphDataset[] {
  const leaving = Map.groupBy([...graph.edges, ...graph.columnEdges], (edge) => keyOf(edge.source));
  const reached = new Set([focus]);
  for (const key of reached) for (const edge of leaving.get(key) ?? []) reached.add(keyOf(edge.target));
  return graph.datasets.filter((dataset) => reached.has(keyOf(dataset)));
}

/** From each column that it uses, and from the table's head for what has no row. */
function linesTo(id: string, table: Card, exposure: GraphExposure, tracing: boolean): Line[] {
  const line = (row: number, column: string | null, lit: boolean): Line => ({
    id: id + table.id + row,
    opens: { ...bare(table.dataset), column },
    jobs: [],
    from: { card: table.id, row, column },
    to: { card: id, row: -1, column: null },
    look: { stroke: column === null ? "table" : "value", signs: [] },
    lit,
    dim: tracing && !lit,
    chosen: false,
  });
  const own = table.rows.flatMap(({ name, lit }, row) => (uses(exposure, name) ? line(row, name, lit) : []));
  const hasMore = exposure.possiblyAll || !own.length || own.length < exposure.columns.length;
  return hasMore ? [...own, line(-1, null, exposure.possiblyAll && table.rows.some(({ lit }) => lit))] : own;
}

/** Those on the chosen column's path come first, and then what people look at. */
function shownOf(table: Card, exposures: GraphExposure[], tracing: boolean) {
  const all = exposures.map((exposure) => ({ exposure, lines: linesTo(idOf(exposure), table, exposure, tracing) }));
  const rank = ({ exposure, lines }: (typeof all)[number]) =>
    2 * Number(!lines.some(({ lit }) => lit)) + Number(!FIRST.includes(exposure.type ?? ""));
  const ranked = all.toSorted((one, other) => rank(one) - rank(other));
  if (all.length <= MOST_CARDS + 1) return ranked;
  const name = counted(all.length - MOST_CARDS, "more exposure");
  const rest = { name, type: table.label, url: table.id, owners: [], dashboards: [], columns: [], possiblyAll: false };
  return [...ranked.slice(0, MOST_CARDS), { exposure: rest, lines: linesTo(idOf(rest), table, rest, tracing) }];
}

export function withExposures(scene: Scene, graph: Graph, focus: string, tracing: boolean): Scene {
  const tables = new Map(scene.cards.map((card) => [card.id, card]));
  const shown = downstreamOf(graph, focus).flatMap((dataset) => {
    const table = tables.get(keyOf(dataset));
    return table ? shownOf(table, dataset.exposures ?? [], tracing).map((each) => ({ ...each, dataset })) : [];
  });
  const names = shown.map(({ exposure }) => exposure.name);
  const labels = labelsOf(names, LABEL_LETTERS, shortColumn);
  const cards = [...Map.groupBy(shown, ({ exposure }) => idOf(exposure))].flatMap(([id, alike]): Card[] =>
    alike.slice(0, 1).map(({ exposure: { name, type, dashboards }, dataset }) => ({
      ...BLANK,
      id,
      kind: "exposure",
      dataset: { name, namespace: (type ?? "exposure") + (dashboards.length ? ` on ${dashboards.join(", ")}` : "") },
      label: labels.get(name) ?? name,
      uses: whole(bare(dataset)),
      dim: alike.every(({ lines }) => lines.every(({ dim }) => dim)),
    })),
  );
  return { ...scene, cards: [...scene.cards, ...cards], lines: [...scene.lines, ...shown.flatMap((s) => s.lines)] };
}
