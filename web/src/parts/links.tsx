import { EyeOff } from "lucide-react";
import { Link } from "wouter";
import { datasetAddress, jobAddress, type Query, runAddress } from "../address";
import type { Ref } from "../api/answers";
import { shortJob } from "../names";
import { moment } from "../wording";

export const None = () => <span className="faint">–</span>;

export function Hidden() {
  return (
    <span className="faint" title="Outside the namespaces of your token">
      <EyeOff /> hidden
    </span>
  );
}

export function DatasetLink({ to, query }: { to: Ref & { column?: string | null }; query?: Query }) {
  if (to.hidden) return <Hidden />;
  return (
    <Link className="name" href={datasetAddress(to, query)} title={`${to.name} in ${to.namespace}`}>
      {to.name}
      {to.column && <b>.{to.column}</b>}
    </Link>
  );
}

export function JobLink({ to }: { to: Ref | null }) {
  if (!to) return <None />;
  if (to.hidden) return <Hidden />;
  return (
    <Link className="name" href={jobAddress(to)} title={`${to.name} in ${to.namespace}`}>
      {shortJob(to.name)}
    </Link>
  );
}

/** Without a job to call it by, a run goes by the end of its id: ids made from the time start alike. */
export function RunLink({ id, job, query }: { id: string | null; job?: Ref | null; query?: Query }) {
  if (!id) return <None />;
  if (job?.hidden) return <Hidden />;
  return (
    <Link className={job ? "name" : "id"} href={runAddress(id, query)} title={job ? `${job.name}\n${id}` : id}>
      {job ? shortJob(job.name) : id.slice(-8)}
    </Link>
  );
}

export function Time({ of }: { of: string | null }) {
  if (!of) return <None />;
  return (
    <time dateTime={of} title={of}>
      {moment(of)}
    </time>
  );
}
