import { useParameters } from "../address";
import type { Run } from "../api/answers";
import { EventList } from "../parts/EventList";
import { StepChoice } from "./StepChoice";

export function RunEvents({ run }: { run: Run }) {
  const step = useParameters().get("step");
  return (
    <div className="page">
      <div className="filters">
        <StepChoice run={run} fallback="The run itself" />
      </div>
      <div className="section">
        <EventList query={{ run: step ?? run.runId }} />
      </div>
    </div>
  );
}
