/** Fetches what the lineage page draws: the walk around a dataset, the hops added to it, and a column's path. */

import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { Query } from "../address";
import type { ColumnEdge, ColumnRef, Graph, Ref } from "../api/answers";
import { cached } from "../api/queries";
import { among, ENDS, merged, type Side, trimmed } from "../graph/graphs";
import type { Card } from "../graph/scene";
import { bare, keyOf, refOf } from "../names";

export const DEFAULT_DEPTH = 2;
export const MOST_TABLES = 600;
const MOST_TABLES_WITH_COLUMNS = 40;
const MOST_COLUMNS_ON_PATH = 1500;
const SIDES: Side[] = ["upstream", "downstream"];

type Walk = { start: Ref; sides: Side[]; depth: number };
type Wish = { walks: Walk[]; column: ColumnRef | null; time: Query; tracing: Query; tablesOnly: boolean };

export type Neighbourhood = {
  graph: Graph;
  path: ColumnEdge[];
  /** The column that `path` is about, spelled as the graph spells it. */
  column: ColumnRef | null;
  detailed: Set<string>;
  /** Columns were left out because there are too many tables. */
  crowded: boolean;
  pathTruncated: boolean;
  beyond: Map<string, Card["beyond"]>;
  subject: string;
};

const directionOf = (sides: Side[]) => (sides.length === 1 ? sides[0] : "both");

function wishOf(focus: Ref, column: ColumnRef | null, parameters: URLSearchParams): Wish {
  const only = SIDES.filter((side) => side === parameters.get("direction"));
  const sides = only.length ? only : SIDES;
  const depth = Number(parameters.get("depth")) || undefined;
  const hops = SIDES.flatMap((side) =>
    parameters.getAll(side).flatMap((key) => {
      const start = refOf(key);
      return start ? { start, sides: [side], depth: 1 } : [];
    }),
  );
  return {
    walks: [{ start: bare(focus), sides, depth: depth ?? DEFAULT_DEPTH }, ...hops],
    column,
    time: { at: parameters.get("at"), since: parameters.get("since"), until: parameters.get("until") },
    // A column's path is followed to its ends unless a depth was asked for.
    tracing: { direction: directionOf(sides), depth, indirect: parameters.has("indirect") },
    tablesOnly: parameters.has("tables"),
  };
}

/** For each card that a walk reached, how many of its neighbours are not drawn. */
function beyondOf(looks: { walk: Walk; wider: Graph }[], shown: Set<string>): Neighbourhood["beyond"] {
  const beyond: Neighbourhood["beyond"] = new Map([...shown].map((key) => [key, {}]));
  for (const { walk, wider } of looks) {
    for (const side of walk.sides) {
      const [near, far] = ENDS[side];
      const leaving = Map.groupBy(wider.edges, (edge) => keyOf(edge[near]));
      for (const key of trimmed(wider, [side], walk.depth).datasets.map(keyOf)) {
        const neighbours = new Set(leaving.get(key)?.map((edge) => keyOf(edge[far])));
        beyond.set(key, { ...beyond.get(key), [side]: [...neighbours].filter((other) => !shown.has(other)).length });
      }
    }
  }
  return beyond;
}

/** The API takes a column's name in any case. */
function respelled(place: ColumnRef, graph: Graph): ColumnRef {
  const names = graph.datasets.find((dataset) => keyOf(dataset) === keyOf(place))?.columns ?? [];
  if (names.some((name) => name === place.column)) return place;
  return { ...place, column: names.find((name) => name.toLowerCase() === place.column?.toLowerCase()) ?? place.column };
}

async function fetched({ walks, column, time, tracing, tablesOnly }: Wish): Promise<Neighbourhood> {
  const ask = ({ start, sides, depth }: Walk, more: Query) =>
    cached<Graph>("/graph", { ...start, ...time, direction: directionOf(sides), depth, ...more });
  // One hop further than is drawn tells which cards can be expanded.
  const look = async (walk: Walk) => {
    const wider = await ask(walk, { depth: walk.depth + 1 });
    return { walk, wider, drawn: trimmed(wider, walk.sides, walk.depth) };
  };
  const [looks, path] = await Promise.all([
    Promise.all(walks.map(look)),
    column && cached<Graph>("/graph", { ...column, ...time, ...tracing, limit: MOST_COLUMNS_ON_PATH }),
  ]);

  const walked = merged(looks.map(({ drawn }) => drawn));

  const crowded = !tablesOnly && walked.datasets.length > MOST_TABLES_WITH_COLUMNS;
  // Among hundreds of tables a lit path would be lost, so there it is drawn alone.
  const tables = merged(!path ? [walked] : crowded ? [path] : [walked, path]);
  const columns = !tablesOnly && !crowded;
  const detailed = columns ? await Promise.all(walks.map((walk) => ask(walk, { columns: true }))) : [];

  const kept = new Set([...(path?.datasets ?? []), ...tables.datasets].map(keyOf));
  const shown = new Set([...kept].slice(0, MOST_TABLES));
  const graph = among(merged([tables, ...detailed]), (dataset) => shown.has(keyOf(dataset)));

  return {
    graph: { ...graph, truncated: kept.size > shown.size },
    path: path?.columnEdges ?? [],
    column: column && respelled(column, graph),
    detailed: new Set(detailed.flatMap((part) => part.datasets.map(keyOf))),
    crowded,
    pathTruncated: path?.truncated ?? false,
    beyond: crowded && path ? new Map() : beyondOf(looks, shown),
    subject: JSON.stringify([walks[0], time, tablesOnly, crowded && column]),
  };
}

export function useNeighbourhood(focus: Ref, column: ColumnRef | null, parameters: URLSearchParams) {
  const wish = wishOf(focus, column, parameters);
  return useQuery({
    queryKey: ["neighbourhood", wish],
    queryFn: () => fetched(wish),
    placeholderData: keepPreviousData,
    structuralSharing: false,
  });
}

/** Keeps one namespace's tables, or one job's edges, and always the dataset in focus. */
export function filtered(graph: Graph, focus: string, namespace: string | null, job: string | null): Graph {
  const byJob = (edge: { job: Ref | null }) => !job || (edge.job !== null && keyOf(edge.job) === job);
  const edges = graph.edges.filter(byJob);
  const touched = new Set(edges.flatMap((edge) => [keyOf(edge.source), keyOf(edge.target)]));
  return among(
    { ...graph, edges, columnEdges: graph.columnEdges.filter(byJob) },
    (dataset) =>
      keyOf(dataset) === focus ||
      ((!namespace || dataset.namespace === namespace) && (!job || touched.has(keyOf(dataset)))),
  );
}
