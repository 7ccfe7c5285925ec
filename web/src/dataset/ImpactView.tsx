import type { ColumnRef, Effect, Impact } from "../api/answers";
import { useAnswer } from "../api/queries";
import { bare } from "../names";
import { Few } from "../parts/Few";
import { CsvButton } from "../parts/fields";
import { Section } from "../parts/layout";
import { DatasetLink, JobLink } from "../parts/links";
import { Answer, Empty, Notice } from "../parts/states";
import { counted, number } from "../wording";

function Reach({ effect, possible, distance }: { effect: Effect; possible?: boolean; distance?: number }) {
  return (
    <span className="reach-note">
      <span className={`badge ${effect}`} title={possible ? "The path crosses a gap" : undefined}>
        {possible ? `maybe ${effect}` : effect}
      </span>
      {distance !== undefined && <span className="faint">{counted(distance, "hop")}</span>}
    </span>
  );
}

export function ImpactView({ place }: { place: ColumnRef }) {
  const query = { ...bare(place), column: place.column };
  const impact = useAnswer<Impact>("/impact", query);
  return (
    <Answer to={impact}>
      {({ items, datasets, jobs, owners, truncated }) => {
        if (!items.length && !datasets.length)
          return <Empty>A change to {place.column ?? "this table"} reaches nothing.</Empty>;
        const columns = items
          .filter((item) => item.column)
          .sort((one, other) => Number(one.possible) - Number(other.possible));
        const doubtful = columns.filter((item) => item.possible).length;
        return (
          <>
            <p className="summary">
              <span>
                Today a change to <b className="name">{place.column ?? "this table"}</b> reaches{" "}
                {counted(columns.length, "column")} in {counted(datasets.length, "table")}.
                {doubtful > 0 && ` For ${number(doubtful)} of them it is uncertain, as the path crosses a gap.`}
              </span>
              <CsvButton path="/impact" query={query} file="impact.csv" />
            </p>
            {truncated && <Notice>It reaches further than is listed.</Notice>}
            {owners.length > 0 && (
              <Section title="Whom to tell">
                <Few of={owners}>
                  {(owner) => (
                    <>
                      <span className="name">{owner.name}</span> <Reach effect={owner.effect} />
                    </>
                  )}
                </Few>
              </Section>
            )}
            <Section title="Tables">
              <Few of={datasets} first={10}>
                {(item) => (
                  <>
                    <DatasetLink to={item} /> <Reach {...item} />
                  </>
                )}
              </Few>
            </Section>
            {columns.length > 0 && (
              <Section title="Columns">
                <Few of={columns} first={10}>
                  {(item) => (
                    <>
                      <DatasetLink to={item} /> <Reach {...item} />
                    </>
                  )}
                </Few>
              </Section>
            )}
            <Section title="Jobs">
              <Few of={jobs} first={10}>
                {(item) => (
                  <>
                    <JobLink to={item} /> <Reach {...item} />
                  </>
                )}
              </Few>
            </Section>
          </>
        );
      }}
    </Answer>
  );
}
