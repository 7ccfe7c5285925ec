import type { RunItem } from "../api/answers";
import { Choice, CsvButton, Switch, TextField, TimeField, useFilters } from "../parts/fields";
import { Heading } from "../parts/layout";
import { Paged } from "../parts/Paged";
import { RunTable } from "../parts/RunTable";
import { spaced } from "../wording";

const STATES = ["COMPLETED", "FAILED", "ABORTED", "RUNNING", "UNKNOWN"].map((state): [string, string] => [
  state,
  spaced(state),
]);
export const RUN_FILTERS = ["job", "jobNamespace", "dataset", "datasetNamespace", "state", "user", "since", "until"];

/** The filters that runs and events share. */
export function RunFilters() {
  const { jobNamespace, datasetNamespace, job, dataset } = useFilters(...RUN_FILTERS);
  return (
    <>
      <Choice label="Run state" parameter="state" options={[["", "Any"], ...STATES]} />
      <TextField label="Job" parameter="job" />
      {(job || jobNamespace) && <TextField label="Job's namespace" parameter="jobNamespace" />}
      <TextField label="Table" parameter="dataset" />
      {(dataset || datasetNamespace) && <TextField label="Table's namespace" parameter="datasetNamespace" />}
      <TextField label="User" parameter="user" />
      <TimeField label="From" parameter="since" />
      <TimeField label="To" parameter="until" />
    </>
  );
}

export function RunsPage() {
  const query = useFilters(...RUN_FILTERS, "topLevel", "parent");
  return (
    <div className="page">
      <Heading title="Runs">
        <CsvButton path="/runs" query={{ ...query, limit: 1000 }} file="runs.csv" />
      </Heading>
      <div className="filters">
        <RunFilters />
        <Switch label="Without steps" parameter="topLevel" />
      </div>
      <div className="section">
        <Paged<RunItem> path="/runs" query={{ ...query, limit: 50 }} empty="No run fits.">
          {(runs) => <RunTable runs={runs} />}
        </Paged>
      </div>
    </div>
  );
}
