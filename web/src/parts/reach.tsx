/** What a change reaches, as impact and the check both list it. */

import { Link } from "wouter";
import { queryString } from "../address";
import type { Basis, Doubt, Effect, Exposure, Owner, Reader, Ref } from "../api/answers";
import { counted, moment, number, sentence } from "../wording";
import { Listed } from "./Few";
import { DatasetLink, Hidden, JobLink, OutsideLink, Time } from "./links";

export function Reach({ effect, possible, distance }: { effect?: Effect; possible?: boolean; distance?: number }) {
  return (
    effect && (
      <span className="reach-note">
        <span className={`badge ${effect}`} title={possible ? "The path crosses a gap or a lookalike" : undefined}>
          {possible ? `maybe ${effect}` : effect}
        </span>
        {!!distance && <span className="faint">{counted(distance, "hop")}</span>}
      </span>
    )
  );
}

export function Doubts({ of }: { of: (Omit<Doubt, "kind"> & { kind: string })[] }) {
  return (
    <Listed title="Why this may be incomplete" of={of} first={5} className="list stacked doubts">
      {({ kind, reason, at }) => (
        <>
          <p>
            {at && <DatasetLink to={at} />} <span className="badge aborted">{kind}</span>
          </p>
          <span className="faint">{sentence(reason)}</span>
        </>
      )}
    </Listed>
  );
}

export function onDashboards({ dashboards }: Exposure): string | null {
  const listed = new Intl.ListFormat("en-GB").format(dashboards);
  return dashboards.length ? `on the ${listed} dashboard${dashboards.length > 1 ? "s" : ""}` : null;
}

export function Exposures({ of }: { of: (Exposure & { hidden?: boolean; effect?: Effect })[] }) {
  return (
    <Listed title="Exposures" of={of} className="list stacked">
      {(exposure) => (
        <>
          <p>
            {exposure.hidden ? <Hidden /> : <OutsideLink to={exposure.url}>{exposure.name}</OutsideLink>}{" "}
            <Reach {...exposure} />
          </p>
          {!exposure.hidden && (
            <span className="faint">
              {[exposure.type, onDashboards(exposure), ...exposure.owners].map((fact) => fact && `${fact} · `)}
              <Link href={`/reports/causes${queryString({ exposure: exposure.name })}`}>why it may be wrong</Link>
            </span>
          )}
        </>
      )}
    </Listed>
  );
}

/** The columns that a reader needs of a table, in words. */
function needs(columns: string[], possiblyAll: boolean): string {
  if (!columns.length) return possiblyAll ? "any column, possibly" : "only the rows";
  return columns.join(", ") + (possiblyAll ? ", and possibly any other column" : "");
}

export function Readers({ of }: { of: Reader[] }) {
  return (
    <Listed title="Readers" of={of} className="list stacked">
      {(reader) => (
        <>
          <p>
            <JobLink to={reader} /> <Reach {...reader} />
          </p>
          {!reader.hidden && (
            <span className="faint">
              needs{" "}
              {needs(
                reader.uses.flatMap(({ column }) => column ?? []),
                reader.possiblyAll,
              )}{" "}
              of <DatasetLink to={{ ...(reader.path.at(-1) as Ref), column: null }} />, last seen{" "}
              <Time of={reader.lastSeen} />
            </span>
          )}
        </>
      )}
    </Listed>
  );
}

/** What an all-clear rests on. Where nothing changes, that is the recorded code and not its readers. */
export function RestsOn({ basis: { readers, asOf }, ofCode }: { basis: Basis; ofCode?: boolean }) {
  const kinds = Object.entries(readers).map(([kind, count]) => `${kind} ${number(count)}`);
  return (
    <p className="faint">
      This rests on{" "}
      {ofCode ? "the recorded code" : `the readers known for these tables (${kinds.join(", ") || "none"})`},{" "}
      {asOf ? `as of ${moment(asOf)}` : "with no run recorded"}.
    </p>
  );
}

const MOST_OWNED = 5;

function Owned({ owner: { owns, exposures } }: { owner: Owner }) {
  const names = [...new Set([...exposures, ...owns.map(({ name }) => name)])];
  const more = names.length - MOST_OWNED;
  return [...names.slice(0, MOST_OWNED), ...(more > 0 ? [`and ${more} more`] : [])].map((name) => (
    <span key={name} className="faint">
      {name}
    </span>
  ));
}

export function Owners({ of }: { of: Owner[] }) {
  return (
    <Listed title="Whom to tell" of={of} className="list stacked">
      {(owner) => (
        <>
          <p>
            <span className="name">{owner.name}</span> <Reach effect={owner.effect} />
          </p>
          <Owned owner={owner} />
        </>
      )}
    </Listed>
  );
}
