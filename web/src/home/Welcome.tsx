import { useSetup } from "../api/queries";
import { Code } from "../parts/code";
import { Section } from "../parts/layout";
import { Loading } from "../parts/states";

export function Welcome() {
  const settings = Object.entries(useSetup().data?.spark ?? {});
  return (
    <div className="page narrow">
      <header className="hero">
        <h1>No events yet</h1>
        <p>Point Spark here and run any job. This page moves on when the first event arrives.</p>
      </header>
      <Section title="For spark-submit or pyspark">
        <Code>{settings.map(([key, value]) => `--conf ${key}=${value}`).join(" \\\n")}</Code>
      </Section>
      <Section title="Or in spark-defaults.conf">
        <Code>{settings.map(([key, value]) => `${key} ${value}`).join("\n")}</Code>
      </Section>
      <p className="faint">
        Any other OpenLineage producer can post to <code>{location.origin}/api/v1/lineage</code>. To look around first,
        start with <code>upriver serve --demo</code>.
      </p>
      <Loading>Waiting for the first event…</Loading>
    </div>
  );
}
