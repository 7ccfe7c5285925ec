import { go, useParameters } from "../address";
import type { Graph } from "../api/answers";
import { distinct, keyOf, shortJob } from "../names";
import { Choice, Switch, TimeField } from "../parts/fields";
import { counted } from "../wording";

const DEPTHS = [1, 2, 3, 5, 10, 20, 100];
const WEEK_MS = 7 * 24 * 3600 * 1000;

function TimeControl() {
  const parameters = useParameters();
  const mode = parameters.has("at") ? "moment" : parameters.has("since") || parameters.has("until") ? "span" : "now";

  function change(next: string) {
    const end = Date.parse(parameters.get("at") ?? parameters.get("until") ?? "") || Date.now();
    const [since, until] = [end - WEEK_MS, end].map((time) => new Date(time).toISOString());
    go({ at: next === "moment" && until, since: next === "span" && since, until: next === "span" && until });
  }

  return (
    <>
      <label className="field">
        <span>Time</span>
        <select aria-label="Time" value={mode} onChange={(event) => change(event.target.value)}>
          <option value="now">Now</option>
          <option value="moment">A moment</option>
          <option value="span">A span</option>
        </select>
      </label>
      {mode === "moment" && <TimeField label="At" parameter="at" />}
      {mode === "span" && <TimeField label="From" parameter="since" />}
      {mode === "span" && <TimeField label="To" parameter="until" />}
    </>
  );
}

export function Toolbar({ graph }: { graph: Graph | undefined }) {
  const visible = graph?.datasets.filter((dataset) => !dataset.hidden) ?? [];
  const namespaces = [...new Set(visible.map((dataset) => dataset.namespace))].sort();
  const jobs = distinct(graph?.edges.flatMap(({ job }) => (job && !job.hidden ? job : [])) ?? [], keyOf);
  jobs.sort((one, other) => one.name.localeCompare(other.name));
  return (
    <div className="toolbar">
      <Choice
        label="Direction"
        parameter="direction"
        options={[
          ["", "Both"],
          ["upstream", "Upstream"],
          ["downstream", "Downstream"],
        ]}
      />
      <Choice
        label="Depth"
        parameter="depth"
        options={[["", "Auto"], ...DEPTHS.map((depth): [string, string] => [String(depth), counted(depth, "hop")])]}
      />
      <Choice
        label="Namespace"
        parameter="within"
        options={[["", "All"], ...namespaces.map((name): [string, string] => [name, name])]}
      />
      <Choice
        label="Job"
        parameter="job"
        options={[["", "All"], ...jobs.map((job): [string, string] => [keyOf(job), shortJob(job.name)])]}
      />
      <TimeControl />
      <Switch label="Follow influence" parameter="indirect" />
      <Switch label="Tables only" parameter="tables" />
    </div>
  );
}
