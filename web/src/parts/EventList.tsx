import type { Query } from "../address";
import type { StoredEvent } from "../api/answers";
import { shortJob } from "../names";
import { size } from "../wording";
import { Code, Folded } from "./code";
import { Facts } from "./layout";
import { JobLink, RunLink, Time } from "./links";
import { Paged } from "./Paged";

const TONES: Record<string, string> = { COMPLETE: "completed", FAIL: "failed", ABORT: "aborted", START: "running" };

function subject({ job, event }: StoredEvent): string {
  return job ? shortJob(job.name) : String((event.dataset as { name?: unknown } | undefined)?.name ?? "");
}

function EventRow({ item }: { item: StoredEvent }) {
  const summary = (
    <span className="event">
      <span>
        <span className={`badge ${TONES[item.type] ?? ""}`}>{item.type}</span>
      </span>
      <span className="name">{subject(item)}</span>
      <Time of={item.time} />
      <span className="faint">{size(item.bytes)}</span>
    </span>
  );
  const facts = {
    Run: item.runId && <RunLink id={item.runId} />,
    Job: item.job && <JobLink to={item.job} />,
    Event: item.id,
  };
  return (
    <Folded summary={summary}>
      {() => (
        <>
          <Facts inline of={facts} />
          <Code>{JSON.stringify(item.event, null, 2)}</Code>
        </>
      )}
    </Folded>
  );
}

export function EventList({ query }: { query: Query }) {
  return (
    <Paged<StoredEvent> path="/events" query={{ ...query, limit: 30 }} empty="No stored event fits.">
      {(items) => items.map((item) => <EventRow key={item.id} item={item} />)}
    </Paged>
  );
}
