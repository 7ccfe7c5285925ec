import type { Run } from "../api/answers";
import { shortJob } from "../names";
import { Choice } from "../parts/fields";

/** A step's name repeats its application's, which says nothing on that application's page. */
export function stepName(run: Run, step: Run["children"][number]): string {
  const name = step.job?.name ?? step.runId;
  const prefix = `${run.job?.name}.`;
  return name.startsWith(prefix) ? name.slice(prefix.length).replace(/^execute_|_command\b/g, "") : shortJob(name);
}

export function StepChoice({ run, fallback }: { run: Run; fallback: string }) {
  if (!run.children.length) return null;
  const steps = run.children.map((step, place): [string, string] => [
    step.runId,
    `${place + 1}. ${stepName(run, step)}`,
  ]);
  return <Choice label="Step" parameter="step" options={[["", fallback], ...steps]} />;
}
