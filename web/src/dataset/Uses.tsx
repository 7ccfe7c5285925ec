import { Link } from "wouter";
import { here } from "../address";
import type { ColumnRef, Ref, Use } from "../api/answers";
import { AddExposure } from "../edits/forms";
import { choose } from "../graph/selection";
import { bare } from "../names";
import { EnvironmentBadge } from "../parts/environments";
import { Few, Listed } from "../parts/Few";
import { Section } from "../parts/layout";
import { DatasetLink, JobLink, OutsideLink, Time } from "../parts/links";
import { Paged } from "../parts/Paged";
import { onDashboards } from "../parts/reach";

function User({ use }: { use: Use }) {
  const { job, exposure, into, lapsed, lastSeen, unseen } = use;
  return (
    <>
      <p>
        {exposure ? <OutsideLink to={exposure.url}>{exposure.name}</OutsideLink> : <JobLink to={job} />}
        <span className="badges">
          {exposure && <span className="badge running">{exposure.type ?? "exposure"}</span>}
          {lapsed && <span className="badge aborted">not in its latest run</span>}
          <EnvironmentBadge of={use} />
        </span>
      </p>
      {exposure && <span className="faint">{onDashboards(exposure)}</span>}
      {lastSeen && (
        <span className="faint">
          {into && (
            <>
              for <DatasetLink to={into} />,{" "}
            </>
          )}
          {unseen && "may take it to Spark's driver unseen, "}
          last seen <Time of={lastSeen} />
        </span>
      )}
    </>
  );
}

function Users({ title, of }: { title: string; of: Use[] }) {
  return (
    <Listed title={title} of={of} first={8} className="list stacked">
      {(use) => <User use={use} />}
    </Listed>
  );
}

function ByColumn({ table, uses }: { table: Ref; uses: Use[] }) {
  const pairs = uses.flatMap((use) => use.columns.map((column) => ({ column, use })));
  const columns = [...Map.groupBy(pairs, ({ column }) => column)].sort(([one], [other]) => one.localeCompare(other));
  return (
    columns.length > 0 && (
      <Section title="By column">
        <Few of={columns} first={30} className="list stacked by-column">
          {([column, users]) => (
            <>
              <button type="button" className="name" onClick={() => choose(table, column)}>
                {column}
              </button>
              <Few of={users} first={4} className="list stacked">
                {({ use }) => <User use={use} />}
              </Few>
            </>
          )}
        </Few>
      </Section>
    )
  );
}

/** Who reads a table, column by column, or who reads its chosen column. */
export function Uses({ place }: { place: ColumnRef }) {
  const { column } = place;
  // The API has kept those that need the column, a member of it or its struct, and those that may need any.
  const names = (use: Use) => !use.possiblyAll || use.columns.includes(column ?? "");
  return (
    <>
      {column && (
        <p>
          Of <b className="name">{column}</b>. <Link href={here({ column: null })}>Show all columns</Link>
        </p>
      )}
      <Paged<Use>
        path="/dataset/uses"
        query={{ ...bare(place), column }}
        empty={`No job or exposure is known to use this ${column ? "column" : "table"}.`}
        byEnvironment
      >
        {(uses) => (
          <>
            {/* These come before the columns, of which one that is not listed would else seem unused. */}
            <Users title="May use any column" of={uses.filter((use) => (column ? !names(use) : use.possiblyAll))} />
            {column ? <Users title="Used by" of={uses.filter(names)} /> : <ByColumn table={place} uses={uses} />}
            <Users title="Need only the rows" of={uses.filter((use) => !use.possiblyAll && !use.columns.length)} />
          </>
        )}
      </Paged>
      <p className="actions">
        <AddExposure first={place} />
      </p>
    </>
  );
}
