/** The parts of the REST API's answers that the page reads. `model/answers.py` defines them. */

export type Ref = { namespace: string; name: string; hidden?: boolean };
export type ColumnRef = Ref & { column: string | null };
export type Page<T> = { items: T[]; next: string | null; prunedBefore?: string };
export type Facets = Record<string, unknown>;
export type Origin = "reported" | "inferred" | "plan" | "sql" | "manual";
export type Effect = "value" | "masked" | "influence";
export type State = "RUNNING" | "COMPLETED" | "FAILED" | "ABORTED" | "UNKNOWN";
export type Change<T> = { added: T[]; removed: T[] };
export type Pair<T> = { before: T; after: T };

export type GraphDataset = Ref & { aliases: Ref[]; columns?: string[] };
type Claim = { job: Ref | null; runId: string | null; origin: Origin };
export type Edge = Claim & { source: Ref; target: Ref; pending: boolean };
export type ColumnEdge = Claim & {
  source: ColumnRef;
  target: ColumnRef;
  type: "DIRECT" | "INDIRECT" | "UNKNOWN";
  subtypes: string[];
  masked: boolean;
  expression: string | null;
  function: string | null;
};
export type Gap = ColumnRef & { reason: string; job: Ref | null; inputs: ColumnRef[]; function: string | null };
export type Graph = {
  datasets: GraphDataset[];
  edges: Edge[];
  columnEdges: ColumnEdge[];
  gaps: Gap[];
  truncated: boolean;
  prunedBefore?: string;
};

type Reach = { effect: Effect; possible: boolean; distance: number };
export type Impact = {
  items: (ColumnRef & Reach)[];
  datasets: (Ref & Reach)[];
  jobs: (Ref & Reach)[];
  owners: { name: string; effect: Effect; owns: Ref[] }[];
  truncated: boolean;
};

export type Tag = { key: string; value: string | null; inherited: boolean; path: ColumnRef[] };
export type Column = { name: string; type: string | null; description: string | null; inSchema: boolean; tags: Tag[] };
export type Dataset = Ref & {
  aliases: Ref[];
  dropped: boolean;
  columns: Column[];
  owners: string[];
  tags: Tag[];
  writers: Ref[];
  readers: Ref[];
  facets: Facets;
};
export type SchemaChange = Change<string> & { retyped: (Pair<string> & { column: string })[] };
type Amount = { version: string | null; rows: number | null; bytes: number | null; partitions: string[] };
export type Version = Amount & {
  time: string;
  runId: string | null;
  job: Ref | null;
  mode: string | null;
  pending: boolean;
  confirmed: boolean;
  schemaChange: SchemaChange | null;
  mappingChanged: boolean;
};

export type RunItem = {
  runId: string;
  job: Ref | null;
  state: State;
  startedAt: string | null;
  endedAt: string | null;
  durationMs: number | null;
  parentRunId: string | null;
  user: string | null;
  error: string | null;
};
export type Run = RunItem & {
  children: RunItem[];
  childCount: number;
  stackTrace: string | null;
  sql: string | null;
  hasPlan: boolean;
  inputs: (Ref & Amount)[];
  outputs: (Ref & Amount & { mode: string | null; confirmed: boolean })[];
  facets: Facets;
  jobFacets: Facets;
  warnings: string[];
};
export type Job = Ref & {
  integration: string | null;
  type: string | null;
  retired: boolean;
  latestRun: RunItem | null;
  inputs: Ref[];
  outputs: Ref[];
  owners: string[];
  sql: string | null;
  facets: Facets;
};
export type Source = { dataset: Ref; runId: string; job: Ref | null; version: string | null; time: string };
export type Taint = {
  runs: { runId: string; job: Ref | null }[];
  datasets: Ref[];
  rerunAsSpoiled: Ref[];
  prunedBefore?: string;
};
export type Diff = {
  against: string | null;
  columnEdges: Change<ColumnEdge>;
  rewritten: Pair<ColumnEdge>[];
  inputs: Change<Ref>;
  outputs: Change<Ref>;
  versionsRead: (Pair<Source[]> & { dataset: Ref })[];
  schema: (SchemaChange & { dataset: Ref })[];
  sql: Pair<string[]> | null;
  engine: Pair<string | null> | null;
  rows: (Pair<number | null> & { dataset: Ref })[];
  durationMs: Pair<number | null>;
};
export type PlanNode = {
  kind: string;
  name: string;
  detail: string | null;
  dataset: Ref | null;
  columns: { name: string; type: string | null; expression: string | null }[];
  children: PlanNode[];
};

export type Found = ColumnRef & { kind: "dataset" | "column" | "job"; matched: Ref | null };
export type SearchPage = Page<Found> & { suggestions: Found[] };
export type StoredEvent = {
  id: string;
  time: string;
  type: string;
  runId: string | null;
  job: Ref | null;
  bytes: number;
  event: Facets;
};
export type Edit = {
  id: string;
  time: string;
  action: "addEdge" | "hideEdge" | "setTag" | "removeTag" | "retireJob" | "undo";
  author: string;
  reason: string;
  source: ColumnRef | null;
  target: ColumnRef | null;
  job: Ref | null;
  key: string | null;
  value: string | null;
  inForce: boolean;
};
export type Status = { events: number; pending: number; graph: "up" | "down"; setAside: number };
export type Setup = { version: string; roles: string[]; tokenName: string | null; spark: Record<string, string> };
export type Report = { name: string; description: string; fields: string[]; needsDataset: boolean };
export type Coverage = {
  scope: "namespace" | "job";
  namespace: string;
  columns: number;
  explained: number;
  share: number;
  advice: string | null;
};
