import { EventList } from "../parts/EventList";
import { Choice, TextField, useFilters } from "../parts/fields";
import { Heading } from "../parts/layout";
import { RUN_FILTERS, RunFilters } from "./RunsPage";

const TYPES = ["START", "RUNNING", "OTHER", "COMPLETE", "ABORT", "FAIL", "JOB", "DATASET", "EDIT"];

export function EventsPage() {
  const query = useFilters(...RUN_FILTERS, "type", "run");
  return (
    <div className="page">
      <Heading title="Events" />
      <div className="filters">
        <Choice
          label="Type"
          parameter="type"
          options={[["", "Any"], ...TYPES.map((type): [string, string] => [type, type])]}
        />
        <TextField label="Run id" parameter="run" />
        <RunFilters />
      </div>
      <div className="section">
        <EventList query={query} />
      </div>
    </div>
  );
}
