import { useState } from "react";
import type { Dataset, Page, Version } from "../api/answers";
import { useAnswer } from "../api/queries";
import { choose } from "../graph/selection";
import { bare } from "../names";
import { SchemaChanges, TagBadge } from "../parts/badges";
import { Few } from "../parts/Few";
import { Section } from "../parts/layout";
import { RunLink, Time } from "../parts/links";
import { Answer, Empty } from "../parts/states";
import { counted } from "../wording";

const WRITES_SEARCHED = 100;
const FILTER_FROM = 12;

function History({ dataset }: { dataset: Dataset }) {
  const versions = useAnswer<Page<Version>>("/dataset/versions", { ...bare(dataset), limit: WRITES_SEARCHED });
  return (
    <Section title="Schema history">
      <Answer to={versions}>
        {({ items, next }) => {
          const changes = items.filter((version) => version.schemaChange);
          return (
            <>
              <Few of={changes} className="history">
                {({ time, runId, schemaChange }) => (
                  <>
                    <p>
                      <Time of={time} /> {runId && <RunLink id={runId} />}
                    </p>
                    {schemaChange && <SchemaChanges change={schemaChange} />}
                  </>
                )}
              </Few>
              {!changes.length && !next && <p className="faint">No write changed it.</p>}
              {next && <p className="faint">Of the latest {WRITES_SEARCHED} writes. Versions has the earlier ones.</p>}
            </>
          );
        }}
      </Answer>
    </Section>
  );
}

/** Each column, followed by its members under their dotted names. */
export function entriesOf({ columns }: Dataset) {
  return columns.flatMap((column) => [
    { ...column, member: false },
    ...column.members.map(({ name, type }) => ({
      ...column,
      name: `${column.name}.${name}`,
      type,
      description: null,
      inheritedFrom: undefined,
      tags: [],
      member: true,
    })),
  ]);
}

export function Schema({ dataset, past, chosen }: { dataset: Dataset; past: boolean; chosen?: string | null }) {
  const [part, setPart] = useState("");
  const entries = entriesOf(dataset);
  const columns = entries.filter(({ name }) => name.toLowerCase().includes(part.toLowerCase()));
  if (!dataset.columns.length) return <Empty>No event {past ? "had by then" : "has"} named its columns.</Empty>;
  return (
    <>
      <Section title={counted(dataset.columns.length, "column")}>
        {entries.length > FILTER_FROM && (
          <input
            type="search"
            aria-label="Find a column"
            placeholder="Find a column"
            value={part}
            onChange={(event) => setPart(event.target.value)}
          />
        )}
        {!columns.length && <Empty>No column has that in its name.</Empty>}
        <Few key={part} of={columns} first={50} className="schema">
          {({ name, type, description, inheritedFrom, inSchema, tags, member }) => (
            <button
              type="button"
              className={member ? "member" : undefined}
              aria-pressed={name === chosen}
              title={inheritedFrom ? `${description} (inherited)` : (description ?? undefined)}
              onClick={() => choose(dataset, name === chosen ? null : name)}
            >
              <span className="name">{name}</span>
              {tags.map((tag) => (
                <TagBadge key={`${tag.key}=${tag.value}`} tag={tag} />
              ))}
              <code title={type ?? undefined}>{inSchema ? type : "not in the schema"}</code>
            </button>
          )}
        </Few>
      </Section>
      <History dataset={dataset} />
    </>
  );
}
