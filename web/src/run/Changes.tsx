import { type ReactNode, useMemo } from "react";
import { useParameters } from "../address";
import type { Change, ColumnEdge, Diff, Graph, Page, Pair, Ref, Run, RunItem } from "../api/answers";
import { runPath, useAnswer } from "../api/queries";
import { FlowList } from "../graph/FlowList";
import { SchemaChanges } from "../parts/badges";
import { Few } from "../parts/Few";
import { Choice } from "../parts/fields";
import { Section } from "../parts/layout";
import { DatasetLink, RunLink } from "../parts/links";
import { Answer, Empty } from "../parts/states";
import { duration, moment, number } from "../wording";
import { overlaid } from "./overlay";
import { RunGraph } from "./RunGraph";

const flowName = ({ source, target }: ColumnEdge) => (
  <>
    {source.column ?? "all"} → {target.column ?? "all rows"}{" "}
    <small>
      {source.name} → {target.name}
    </small>
  </>
);

function BeforeAfter({ before, after }: Pair<string>) {
  return (
    <div className="before-after">
      <pre className="removed">− {before}</pre>
      <pre className="added">+ {after}</pre>
    </div>
  );
}

function Listed<T>({ title, of, children }: { title: string; of: T[]; children: (item: T) => ReactNode }) {
  return (
    of.length > 0 && (
      <Section title={title}>
        <Few of={of} className="list stacked">
          {children}
        </Few>
      </Section>
    )
  );
}

function TableChanges({ title, change }: { title: string; change: Change<Ref> }) {
  const items = (["added", "removed"] as const).flatMap((kind) => change[kind].map((table) => ({ kind, table })));
  return (
    <Listed title={title} of={items}>
      {({ kind, table }) => (
        <p>
          <DatasetLink to={table} /> <span className={`badge ${kind}`}>{kind}</span>
        </p>
      )}
    </Listed>
  );
}

function Summary({ diff }: { diff: Diff }) {
  const { added, removed } = diff.columnEdges;
  const recipe = ({ expression, masked }: ColumnEdge) => `${expression ?? "no expression"}${masked ? " (masked)" : ""}`;
  const rewritten = [
    ...Map.groupBy(diff.rewritten, ({ after }) => `${after.target.name}.${after.target.column ?? "*"}`),
  ];
  return (
    <>
      {!added.length && !removed.length && !rewritten.length && <p>Column lineage is the same in both.</p>}
      {Object.entries({ "Edges added": added, "Edges removed": removed }).map(
        ([title, flows]) =>
          flows.length > 0 && (
            <Section key={title} title={title}>
              <FlowList flows={flows} label={flowName} />
            </Section>
          ),
      )}
      <Listed title="Rewritten" of={rewritten}>
        {([name, [pair]]) => (
          <>
            <p className="name">{name}</p>
            {pair && <BeforeAfter before={recipe(pair.before)} after={recipe(pair.after)} />}
          </>
        )}
      </Listed>
      <TableChanges title="Inputs" change={diff.inputs} />
      <TableChanges title="Outputs" change={diff.outputs} />
      <Listed title="Schemas" of={diff.schema}>
        {(change) => (
          <>
            <DatasetLink to={change.dataset} /> <SchemaChanges change={change} />
          </>
        )}
      </Listed>
      {diff.sql && (
        <Section title="SQL">
          <BeforeAfter before={diff.sql.before.join(";\n")} after={diff.sql.after.join(";\n")} />
        </Section>
      )}
      {diff.engine && (
        <Section title="Engine">
          <BeforeAfter before={diff.engine.before ?? "unknown"} after={diff.engine.after ?? "unknown"} />
        </Section>
      )}
      <Listed title="Read other writes of" of={diff.versionsRead}>
        {({ dataset }) => <DatasetLink to={dataset} />}
      </Listed>
      <Listed title="Rows written" of={diff.rows.filter(({ before, after }) => (before ?? after) !== null)}>
        {({ dataset, before, after }) => (
          <p>
            <DatasetLink to={dataset} /> <span className="figure">{`${number(before)} → ${number(after)}`}</span>
          </p>
        )}
      </Listed>
      <Section title="Duration">{`${duration(diff.durationMs.before)} → ${duration(diff.durationMs.after)}`}</Section>
    </>
  );
}

function Against({ run }: { run: Run }) {
  const query = { job: run.job?.name, jobNamespace: run.job?.namespace, limit: 30 };
  const runs = useAnswer<Page<RunItem>>("/runs", query, { enabled: run.job !== null }).data?.items ?? [];
  const others = runs.filter((other) => other.runId !== run.runId);
  const options = others.map((other): [string, string] => [
    other.runId,
    `${moment(other.startedAt ?? other.runId)}, ${other.state.toLowerCase()}`,
  ]);
  return <Choice label="Compare with" parameter="against" options={[["", "The previous completed run"], ...options]} />;
}

function Drawn({ run, own, diff }: { run: Run; own: Graph; diff: Diff }) {
  const { graph, marks } = useMemo(() => overlaid(own, diff), [own, diff]);
  return (
    <RunGraph graph={graph} marks={marks}>
      <aside className="panel" aria-label="Changes">
        <header>
          <h2>
            Changes{" "}
            {diff.against && (
              <>
                since <RunLink id={diff.against} />
              </>
            )}
          </h2>
          <Against run={run} />
        </header>
        <div className="body">
          {diff.against ? <Summary diff={diff} /> : <Empty>This job has no earlier completed run.</Empty>}
        </div>
      </aside>
    </RunGraph>
  );
}

export function Changes({ run }: { run: Run }) {
  const diff = useAnswer<Diff>(runPath(run.runId, "/diff"), { against: useParameters().get("against") });
  const graph = useAnswer<Graph>(runPath(run.runId, "/lineage"));
  return (
    <Answer to={graph}>
      {(own) => <Answer to={diff}>{(found) => <Drawn run={run} own={own} diff={found} />}</Answer>}
    </Answer>
  );
}
