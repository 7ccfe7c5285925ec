import { useParameters } from "../address";
import type { Graph, Run, Taint } from "../api/answers";
import { runPath, useAnswer } from "../api/queries";
import { RecordRepair } from "../edits/forms";
import { tablesAt } from "../graph/graphs";
import { columnKey, keyOf } from "../names";
import { Code, Folded } from "../parts/code";
import { Environments, useEnvironment } from "../parts/environments";
import { Few, Listed } from "../parts/Few";
import { Choice } from "../parts/fields";
import { Section } from "../parts/layout";
import { DatasetLink, JobLink, RunLink } from "../parts/links";
import { Partitions } from "../parts/Partitions";
import { Doubts, Exposures } from "../parts/reach";
import { Answer, Empty, Pruned } from "../parts/states";
import { counted } from "../wording";

const MOST_CHOICES = 2000;
const MOST_PARTITIONS = 12;
const REMEDIES = { rerun: null, "delete first": "delete its bad rows first", "full refresh": "needs a full refresh" };

function Possibly({ of }: { of: { possibly: boolean } }) {
  return (
    of.possibly && (
      <span className="badge aborted" title="That depends on partitions that the events do not show">
        possibly
      </span>
    )
  );
}

function PartitionNames({ of: names }: { of: string[] }) {
  const summary = counted(names.length, "partition");
  if (names.length > MOST_PARTITIONS) return <Folded summary={summary}>{() => <Code>{names.join("\n")}</Code>}</Folded>;
  return names.length > 0 && <code className="faint">{names.join(", ")}</code>;
}

function Step({ job }: { job: Taint["rerun"][number] }) {
  return (
    <div className="name">
      <p className="badges">
        <JobLink to={job} /> <Possibly of={job} />
        {REMEDIES[job.remedy] && <span className="badge failed">{REMEDIES[job.remedy]}</span>}
      </p>
      <PartitionNames of={job.partitions} />
    </div>
  );
}

type Asked = {
  runId: string /** Only part of what it wrote was bad, which a table's partitions cannot be asked about. */;
  narrowed: boolean;
};

function Spoiled({ table, runId, narrowed }: { table: Taint["datasets"][number] } & Asked) {
  const drawn = table.partitions.length > 0 && !table.view && !table.hidden && !narrowed;
  return (
    <>
      <p>
        <span className="badges">
          <DatasetLink to={table} query={drawn ? { tab: "versions", taint: runId } : {}} /> <Possibly of={table} />
          {table.view && <span className="badge">view, clean once its tables are</span>}
        </span>
        {!table.view && !table.hidden && <RecordRepair runId={runId} table={table} />}
      </p>
      <PartitionNames of={table.partitions} />
      {drawn && <Partitions table={table} badRun={runId} />}
    </>
  );
}

function Tainted({ taint, ...asked }: { taint: Taint } & Asked) {
  const unsure = taint.presumedClean.length + taint.doubts.length > 0;
  return (
    <>
      <Environments leftOut={taint.leftOut} />
      <Pruned before={taint.prunedBefore} />
      <div className="columns">
        <Section title="Rerun, in this order">
          {taint.rerun.length ? (
            <Few of={taint.rerun} first={50} className="list numbered">
              {(job) => <Step job={job} />}
            </Few>
          ) : (
            <Empty>Nothing {unsure ? "is known to need" : "needs"} a rerun.</Empty>
          )}
        </Section>
        <div>
          <Section title="Tables that still hold it">
            {taint.datasets.length ? (
              <Few of={taint.datasets} className="list stacked">
                {(table) => <Spoiled table={table} {...asked} />}
              </Few>
            ) : (
              <Empty>No table {unsure ? "is known to hold" : "holds"} its data now.</Empty>
            )}
          </Section>
          <Listed title="Clean if their next write worked and replaced the bad rows" of={taint.presumedClean}>
            {(table) => <DatasetLink to={table} />}
          </Listed>
          <Doubts of={taint.doubts} />
          <Exposures of={taint.exposures} />
          <Section title="Runs that read it">
            {taint.runs.length ? (
              <Few of={taint.runs}>
                {(run) => (
                  <>
                    <RunLink id={run.runId} job={run.job} /> <Possibly of={run} />{" "}
                    <span className="reach-note faint id">{run.runId.slice(-8)}</span>
                  </>
                )}
              </Few>
            ) : (
              <Empty>No run read what it wrote.</Empty>
            )}
          </Section>
        </div>
      </div>
    </>
  );
}

export function TaintView({ run }: { run: Run }) {
  const graph = useAnswer<Graph>(runPath(run.runId, "/lineage")).data;
  const written = new Set(graph && tablesAt(graph, "target").map(keyOf));
  const places = (graph?.datasets ?? [])
    .filter((table) => written.has(keyOf(table)) && !table.hidden)
    .flatMap(({ namespace, name, columns }) =>
      [null, ...(columns ?? [])].map((column) => ({ namespace, name, column })),
    );
  const wanted = useParameters().get("bad");
  const bad = places.find((place) => columnKey(place) === wanted);
  const taint = useAnswer<Taint>(
    runPath(run.runId, "/taint"),
    { ...bad, ...useEnvironment() },
    { enabled: !wanted || graph !== undefined },
  );
  const options = places
    .slice(0, MOST_CHOICES)
    .map((place): [string, string] => [columnKey(place), place.column ? `${place.name}.${place.column}` : place.name]);
  return (
    <div className="page">
      <div className="filters">
        <Choice label="Suppose this was bad" parameter="bad" options={[["", "All that this run wrote"], ...options]} />
      </div>
      <Answer to={taint}>{(found) => <Tainted taint={found} runId={run.runId} narrowed={!!bad} />}</Answer>
    </div>
  );
}
