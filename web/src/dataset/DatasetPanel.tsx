import { Crosshair, X } from "lucide-react";
import { Link } from "wouter";
import { datasetAddress, here, useParameters } from "../address";
import type { ColumnRef, Dataset, Graph, GraphDiff, Ref } from "../api/answers";
import { useAnswer } from "../api/queries";
import { AddEdge, SetTag, TagList } from "../edits/forms";
import { ColumnFlows } from "../graph/FlowList";
import { choose } from "../graph/selection";
import { bare } from "../names";
import { EnvironmentBadge } from "../parts/environments";
import { Panel, Section, Tabs, useTab } from "../parts/layout";
import { DatasetLink } from "../parts/links";
import { Partitions } from "../parts/Partitions";
import { Answer, Empty, Loading, Notice } from "../parts/states";
import { counted, moment } from "../wording";
import { About, Measures } from "./About";
import { ChangeList } from "./ChangeList";
import { ImpactView } from "./ImpactView";
import { entriesOf, Schema } from "./Schema";
import { Uses } from "./Uses";
import { Versions } from "./Versions";

const TABS = ["schema", "versions", "uses", "impact", "about"] as const;
const TABS_OF_CHANGES = ["changes", ...TABS] as const;

// It may have been chosen far down the list that follows it.
const reveal = (section: HTMLElement | null) => section?.parentElement?.scrollTo(0, 0);

type ColumnProps = { dataset: Dataset; column: ColumnRef; at: string | null; graph?: Graph };

function ChosenColumn({ dataset, column, at, graph }: ColumnProps) {
  const described = entriesOf(dataset).find(({ name }) => name === column.column);
  const measures = dataset.metrics?.columns[column.column ?? ""];
  return (
    <section className="chosen-column" aria-label="Column" ref={reveal}>
      <button type="button" className="icon close" aria-label="Close" onClick={() => choose(dataset, null)}>
        <X />
      </button>
      <h2 className="name">
        {column.column} <code className="faint">{described?.type}</code>
      </h2>
      {graph && !described && dataset.columns.length > 0 && (
        <Notice>The table {at ? `had no such column on ${moment(at)}` : "has no such column now"}.</Notice>
      )}
      {described?.description && <p>{described.description}</p>}
      {described?.inheritedFrom && (
        <p className="faint">
          Description inherited from <DatasetLink to={described.inheritedFrom} />
        </p>
      )}
      <TagList tags={described?.tags ?? []} target={column} />
      {measures && <Measures of={measures} />}
      {graph && <ColumnFlows graph={graph} column={column} />}
      <p className="actions">
        <SetTag target={column} /> <AddEdge target={column} />
      </p>
    </section>
  );
}

function Warnings({ dataset }: { dataset: Dataset }) {
  const counts = { "failed test": dataset.testFailures.length, lookalike: dataset.lookalikes.length };
  return (
    <span className="badges">
      {dataset.dropped && <span className="badge failed">Dropped</span>}
      <EnvironmentBadge of={dataset} />
      {dataset.type === "VIEW" && <span className="badge">view</span>}
      {dataset.partitionedBy.length > 0 && (
        <Link className="badge" href={here({ tab: "versions" })}>
          partitioned by {dataset.partitionedBy.join(", ")}
        </Link>
      )}
      {Object.entries(counts).map(
        ([noun, count]) =>
          count > 0 && (
            <Link
              key={noun}
              className={noun === "lookalike" ? "badge aborted" : "badge failed"}
              href={here({ tab: "about" })}
            >
              {counted(count, noun)}
            </Link>
          ),
      )}
    </span>
  );
}

type Props = {
  place: Ref;
  column: ColumnRef | null;
  isFocus: boolean;
  graph?: Graph;
  diff?: GraphDiff /** The graph could not be fetched. */;
  failed: boolean;
};

export function DatasetPanel({ place, column, isFocus, graph, diff, failed }: Props) {
  const parameters = useParameters();
  const at = parameters.get("at") ?? parameters.get("until");
  const answer = useAnswer<Dataset>("/dataset", { ...bare(place), at });
  const tabs = parameters.has("from") ? TABS_OF_CHANGES : TABS;
  const tab = useTab<(typeof TABS_OF_CHANGES)[number]>(tabs);
  return (
    <Panel label="Table">
      <header>
        <p className="kind">{place.namespace}</p>
        <h1 className="name">{place.name}</h1>
        {answer.data && <Warnings dataset={answer.data} />}
        <TagList tags={answer.data?.tags ?? []} target={{ ...place, column: null }} />
        {!isFocus && (
          <Link className="button" href={datasetAddress(column ?? place)}>
            <Crosshair /> Centre the graph here
          </Link>
        )}
      </header>
      <Tabs tabs={tabs} current={tab} />
      <div className="body">
        {at && tab === "schema" && <Notice>These are the columns and types of {moment(at)}.</Notice>}
        {at && ["uses", "impact", "about"].includes(tab) && <Notice>This tab shows the table as it is today.</Notice>}
        {tab === "changes" &&
          (diff ? <ChangeList diff={diff} /> : failed ? <Empty>Nothing was compared.</Empty> : <Loading />)}
        {tab === "versions" && !!answer.data?.partitionedBy.length && (
          <Section title={at ? "Partitions today" : "Partitions"}>
            <Partitions table={place} badRun={parameters.get("taint")} />
          </Section>
        )}
        {tab === "versions" && <Versions dataset={place} />}
        {tab === "uses" && <Uses place={column ?? { ...place, column: null }} />}
        {tab === "impact" && <ImpactView place={column ?? { ...place, column: null }} />}
        {tab === "about" && <About place={place} />}
        {tab === "schema" && (
          <Answer to={answer}>
            {(dataset) => (
              <>
                {column && <ChosenColumn key={column.column} dataset={dataset} column={column} at={at} graph={graph} />}
                <Schema dataset={dataset} past={!!at} chosen={column?.column} />
              </>
            )}
          </Answer>
        )}
      </div>
    </Panel>
  );
}
