import { Crosshair, X } from "lucide-react";
import { Link } from "wouter";
import { datasetAddress, queryString } from "../address";
import type { ColumnRef, Dataset, Graph, Ref } from "../api/answers";
import { useAnswer } from "../api/queries";
import { AddEdge, SetTag, TagList } from "../edits/forms";
import { ColumnFlows } from "../graph/FlowList";
import { choose } from "../graph/selection";
import { bare } from "../names";
import { FacetList } from "../parts/code";
import { Few } from "../parts/Few";
import { useFilters } from "../parts/fields";
import { Section, Tabs, useTab } from "../parts/layout";
import { JobLink } from "../parts/links";
import { Answer, Notice } from "../parts/states";
import { ImpactView } from "./ImpactView";
import { Schema } from "./Schema";
import { Versions } from "./Versions";

const TABS = ["schema", "versions", "impact", "about"] as const;

function About({ dataset }: { dataset: Dataset }) {
  const filter = queryString({ dataset: dataset.name, datasetNamespace: dataset.namespace });
  const none = <p className="faint">None.</p>;
  return (
    <>
      <Section title="Owners">
        {dataset.owners.length ? <Few of={dataset.owners}>{(owner) => owner}</Few> : none}
      </Section>
      <Section title="Aliases">
        {dataset.aliases.length ? (
          <Few of={dataset.aliases}>
            {(alias) => (
              <span className="name">
                {alias.name} <span className="faint">in {alias.namespace}</span>
              </span>
            )}
          </Few>
        ) : (
          none
        )}
      </Section>
      <Section title="Written by">
        {dataset.writers.length ? <Few of={dataset.writers}>{(job) => <JobLink to={job} />}</Few> : none}
      </Section>
      <Section title="Read by">
        {dataset.readers.length ? <Few of={dataset.readers}>{(job) => <JobLink to={job} />}</Few> : none}
      </Section>
      <Section title="More">
        <ul className="list">
          <li>
            <Link href={`/reports/causes${queryString(bare(dataset))}`}>Why it may be wrong</Link>
          </li>
          <li>
            <Link href={`/runs${filter}`}>Runs that read or wrote it</Link>
          </li>
          <li>
            <Link href={`/events${filter}`}>Their events</Link>
          </li>
        </ul>
      </Section>
      <Section title="Facets">
        {Object.keys(dataset.facets).length ? <FacetList facets={dataset.facets} /> : none}
      </Section>
      <p className="actions">
        <SetTag target={{ ...dataset, column: null }} /> <AddEdge target={{ ...dataset, column: null }} />
      </p>
    </>
  );
}

function ChosenColumn({ dataset, column, graph }: { dataset: Dataset; column: ColumnRef; graph?: Graph }) {
  const described = dataset.columns.find(({ name }) => name === column.column);
  return (
    <section className="chosen-column" aria-label="Column">
      <button type="button" className="icon close" aria-label="Close" onClick={() => choose(dataset, null)}>
        <X />
      </button>
      <h2 className="name">
        {column.column} <code className="faint">{described?.type}</code>
      </h2>
      {described?.description && <p>{described.description}</p>}
      <TagList tags={described?.tags ?? []} target={column} />
      {graph && <ColumnFlows graph={graph} column={column} />}
      <p className="actions">
        <SetTag target={column} /> <AddEdge target={column} />
      </p>
    </section>
  );
}

type Props = { place: Ref; column: ColumnRef | null; isFocus: boolean; graph?: Graph };

export function DatasetPanel({ place, column, isFocus, graph }: Props) {
  const answer = useAnswer<Dataset>("/dataset", bare(place));
  const view = useFilters("direction", "depth", "at", "since", "until", "indirect", "tables");
  const tab = useTab(TABS);
  return (
    <aside className="panel" aria-label="Table">
      <header>
        <p className="kind">{place.namespace}</p>
        <h1 className="name">{place.name}</h1>
        {answer.data?.dropped && <span className="badge failed">Dropped</span>}
        <TagList tags={answer.data?.tags ?? []} target={{ ...place, column: null }} />
        {!isFocus && (
          <Link className="button" href={datasetAddress(column ?? place, view)}>
            <Crosshair /> Centre the graph here
          </Link>
        )}
      </header>
      <Tabs tabs={TABS} current={tab} />
      <div className="body">
        {(view.at || view.since || view.until) && tab !== "versions" && (
          <Notice>Edges are those of the time you chose. The rest is the table as it is today.</Notice>
        )}
        <Answer to={answer}>
          {(dataset) => (
            <>
              {tab === "schema" && column && <ChosenColumn dataset={dataset} column={column} graph={graph} />}
              {tab === "schema" && <Schema dataset={dataset} chosen={column?.column} />}
              {tab === "versions" && <Versions dataset={dataset} />}
              {tab === "impact" && <ImpactView place={column ?? { ...dataset, column: null }} />}
              {tab === "about" && <About dataset={dataset} />}
            </>
          )}
        </Answer>
      </div>
    </aside>
  );
}
