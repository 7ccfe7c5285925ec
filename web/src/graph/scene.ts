/** Decides what of a graph is drawn: which rows each card shows, and which edges share a line. */

import type { ColumnEdge, ColumnRef, Edge, Gap, Graph, Ref } from "../api/answers";
import { columnKey, distinct, keyOf, labelsOf, shortColumn, shortDataset } from "../names";
import { counted, number } from "../wording";
import { flowKey, type Side } from "./graphs";
import { type Look, lookOf, type Mark, markOf } from "./looks";
import { type Note, notesOf } from "./notes";
import type { Selection } from "./selection";

const ROWS = { plain: 10, focus: 24, lit: 40, opened: 150 };
// Beyond this many lines of columns, those off the chosen path are drawn table to table.
const MOST_LINES = 1200;
export const LABEL_LETTERS = 22;
export const NAMESPACE_LETTERS = 28;

/** A struct's member follows its struct, under a dotted name. */
export type Row = {
  name: string;
  label: string;
  member: boolean;
  lit: boolean;
  chosen: boolean;
  gap?: Gap;
  mark?: Mark;
};
export type Card = {
  id: string;
  kind: "table" | "job" | "exposure";
  dataset: Ref;
  label: string;
  rows: Row[];
  notes: Note[];
  /** How many columns have no row. */
  folded: number;
  opened: boolean;
  focus: boolean;
  chosen: boolean;
  dim: boolean;
  selfFed: boolean;
  mark?: Mark;
  /** Neighbours that are not drawn; a side that is missing was not looked at. */
  beyond?: Partial<Record<Side, number>>;
  /** Of an exposure: the table whose uses a click shows. */
  uses?: ColumnRef;
};
export const BLANK = { rows: [], notes: [], folded: 0, opened: false, focus: false, chosen: false, selfFed: false };
/** `row` counts from the first column; -1 is the card's head, and one past the last row its folded columns. */
export type End = { card: string; row: number; column: string | null };
export type Line = {
  id: string;
  /** The edge that a click opens, which for part of a line is not the line itself; or whose uses it shows. */
  opens: string | ColumnRef;
  jobs: Ref[];
  from: End;
  to: End;
  look: Look;
  mark?: Mark;
  lit: boolean;
  dim: boolean;
  chosen: boolean;
};
export type Scene = { cards: Card[]; lines: Line[]; bundled: boolean };

export type Staging = {
  graph: Graph;
  selection: Selection;
  /** The edges on the chosen column's path. */
  path: ColumnEdge[];
  /** The tables whose column edges are all in the graph. The others show only columns on that path. */
  detailed: Set<string>;
  focus?: string;
  /** By the key of a dataset or a column. Edges carry their own. */
  marks?: Map<string, Mark>;
  beyond?: Map<string, Card["beyond"]>;
};

export const lineId = (source: ColumnRef, target: ColumnRef) => `[${columnKey(source)},${columnKey(target)}]`;
export const whole = (dataset: Ref): ColumnRef => ({ ...dataset, column: null });

/** The last row of a card with folded columns. */
export function footOf({ folded, opened }: Card): string | null {
  if (opened) return folded ? `Fold (${number(folded)} not shown)` : "Fold";
  return folded ? counted(folded, "more column") : null;
}

export function staged(staging: Staging): Scene {
  const { graph, selection } = staging;
  const chosen = selection.column && columnKey(selection.column);
  // What the chosen column itself influences, or is influenced by, is worth seeing even when it is not followed.
  const touching = graph.columnEdges.filter((edge) =>
    [edge.source, edge.target].some((end) => columnKey(end) === chosen),
  );
  const path = [...staging.path, ...touching];
  const cards = cardsOf(staging, path);
  const byId = new Map(cards.map((card) => [card.id, card]));
  const lit = new Set(path.map(flowKey));
  const lines = linesOf(staging, byId, lit, staging.detailed.size > 0);
  const bundled = staging.detailed.size > 0 && lines.length > MOST_LINES;
  return { cards, lines: bundled ? linesOf(staging, byId, lit, false) : lines, bundled };
}

function cardsOf({ graph, selection, detailed, focus, marks, beyond }: Staging, path: ColumnEdge[]): Card[] {
  const ends = (edges: ColumnEdge[]) => edges.flatMap((edge) => [edge.source, edge.target]);
  const onPath = Map.groupBy([...(selection.column ? [selection.column] : []), ...ends(path)], keyOf);
  const named = Map.groupBy([...ends(graph.columnEdges), ...ends(path), ...graph.gaps], keyOf);
  const gaps = new Map(graph.gaps.map((gap) => [columnKey(gap), gap]));
  const selfFed = new Set(graph.edges.filter(isLoop).map((edge) => keyOf(edge.source)));
  const namesIn = (places: ColumnRef[] = []) => places.flatMap((place) => place.column ?? []);
  const labels = labelsOf(
    graph.datasets.map(({ name }) => name),
    LABEL_LETTERS,
    shortDataset,
  );

  return graph.datasets.map((dataset) => {
    const id = keyOf(dataset);
    const lit = new Set(namesIn(onPath.get(id)));
    // The chosen column is not among these unless the graph has it: at another time it may not have existed.
    const columns = nested(dataset.columns ?? [], named.get(id) ?? []);
    const all: Row[] = columns.map(({ name, member }) => {
      const key = columnKey({ ...dataset, column: name });
      const chosen = selection.column !== null && key === columnKey(selection.column);
      return { name, label: name, member, lit: lit.has(name), chosen, gap: gaps.get(key), mark: marks?.get(key) };
    });
    const opened = selection.opened.includes(id);
    const room = opened ? ROWS.opened : !detailed.has(id) ? 0 : id === focus ? ROWS.focus : ROWS.plain;
    const rows = labelled(fitted(all, room));
    return {
      id,
      kind: "table",
      dataset,
      label: labels.get(dataset.name) ?? dataset.name,
      rows,
      notes: notesOf(dataset),
      folded: rows.length ? all.length - rows.length : 0,
      opened,
      focus: id === focus,
      chosen: id === selection.card,
      dim: selection.column !== null && !onPath.has(id),
      selfFed: selfFed.has(id),
      mark: marks?.get(id),
      beyond: beyond?.get(id),
    };
  });
}

/** The schema's columns and those that only edges name, each struct followed by the members that have lineage. */
function nested(schema: string[], places: ColumnRef[]): { name: string; member: boolean }[] {
  const structs = new Map(schema.map((name) => [name, new Set<string>()]));
  for (const { column, member } of places) {
    if (column === null) continue;
    const top = member ? column.slice(0, -member.length - 1) : column;
    const members = structs.get(top) ?? new Set();
    structs.set(top, member ? members.add(column) : members);
  }
  const members = new Set([...structs.values()].flatMap((names) => [...names]));
  const names = [...structs].flatMap(([top, below]) => (members.has(top) ? [] : [top, ...below]));
  return names.map((name) => ({ name, member: members.has(name) }));
}

function labelled(rows: Row[]): Row[] {
  const labels = labelsOf(
    rows.map(({ name }) => name),
    LABEL_LETTERS,
    shortColumn,
  );
  return rows.map((row) => ({ ...row, label: labels.get(row.name) ?? row.name }));
}

/** Rows that matter come before the others for a place, but all keep the order of the schema. */
function fitted(rows: Row[], room: number): Row[] {
  // Folding two columns away would save only one row.
  if (room && rows.length <= room + 2) return rows;
  const wanted = [...rows.filter((row) => row.chosen), ...rows.filter((row) => row.lit || row.mark)];
  const kept = new Set(wanted.slice(0, Math.max(room, ROWS.lit)));
  for (const row of rows) if (kept.size < room) kept.add(row);
  return rows.filter((row) => kept.has(row));
}

const isLoop = (edge: Edge | ColumnEdge) => keyOf(edge.source) === keyOf(edge.target);

function linesOf(
  { graph, selection, marks }: Staging,
  cards: Map<string, Card>,
  lit: Set<string>,
  detailed: boolean,
): Line[] {
  function endAt(place: ColumnRef): End {
    const card = keyOf(place);
    const rows = cards.get(card)?.rows ?? [];
    const row = rows.findIndex(({ name }) => name === place.column);
    if (row >= 0 || place.column === null) return { card, row, column: place.column };
    return { card, row: rows.length || -1, column: null };
  }

  const compared = !!marks?.size || [...graph.edges, ...graph.columnEdges].some(markOf);
  const pair = (edge: Edge | ColumnEdge) => keyOf(edge.source) + keyOf(edge.target);
  const flows = graph.columnEdges.filter(
    (edge) => columnKey(edge.source) !== columnKey(edge.target) && (detailed || lit.has(flowKey(edge)) || markOf(edge)),
  );
  const explained = new Set(flows.map(pair));
  const tables = graph.edges.filter(
    (edge) => !isLoop(edge) && (!explained.has(pair(edge)) || markOf(edge) === "rewritten"),
  );
  const strands = [...tables, ...flows]
    .filter((edge) => cards.has(keyOf(edge.source)) && cards.has(keyOf(edge.target)))
    .map((edge) => {
      const [from, to] = [endAt({ column: null, ...edge.source }), endAt({ column: null, ...edge.target })];
      const id = lineId({ ...edge.source, column: from.column }, { ...edge.target, column: to.column });
      return { edge, from, to, id, lit: "type" in edge && lit.has(flowKey(edge)), mark: markOf(edge) };
    });

  return [...Map.groupBy(strands, (strand) => strand.id).values()].flatMap((group) => {
    const lead = group.find((strand) => strand.mark) ?? group.find((strand) => strand.lit) ?? group[0];
    if (!lead) return [];
    const { id, from, to, mark } = lead;
    const isLit = group.some((strand) => strand.lit);
    const look = lookOf(group.filter((strand) => strand.lit === isLit).map((strand) => strand.edge));
    return {
      id,
      opens: id,
      jobs: distinct(
        group.flatMap(({ edge }) => edge.job ?? []),
        keyOf,
      ),
      from,
      to,
      look,
      mark,
      lit: isLit,
      dim: selection.column ? !isLit : compared && !mark,
      chosen: id === selection.line,
    };
  });
}
