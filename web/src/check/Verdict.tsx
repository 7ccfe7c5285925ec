import type { Check } from "../api/answers";
import { BeforeAfter } from "../parts/code";
import { Environments } from "../parts/environments";
import { Few, Listed } from "../parts/Few";
import { DatasetLink, JobLink } from "../parts/links";
import { Doubts, Exposures, Owners, Reach, Readers, RestsOn } from "../parts/reach";
import { Notice } from "../parts/states";
import { sentence } from "../wording";

const VERDICTS = {
  safe: { tone: "completed", meaning: "Everything was understood, and no column that anything uses changes." },
  changes: { tone: "aborted", meaning: "A column that is in use keeps its name and gets other values or rows." },
  breaks: {
    tone: "failed",
    meaning: "A column or table that is in use is dropped, renamed or given an incompatible type.",
  },
  unknown: { tone: "aborted", meaning: "Upriver cannot tell, so do not take this as safe." },
};

function Changed({ change }: { change: Check["changes"][number] }) {
  const { kind, verdict, before, after, reaches, readers } = change;
  return (
    <>
      <p>
        <DatasetLink to={change} />
        <span className={`badge ${VERDICTS[verdict].tone}`}>
          {kind}: {verdict}
        </span>
      </p>
      {(before || after) && <BeforeAfter before={before ?? "nothing"} after={after ?? "nothing"} />}
      <Few of={reaches} first={5}>
        {(reached) => (
          <>
            <span className="faint">reaches</span> <DatasetLink to={reached} /> <Reach {...reached} />
          </>
        )}
      </Few>
      <Few of={readers} first={5}>
        {(job) => (
          <>
            <span className="faint">is read by</span> <JobLink to={job} />
          </>
        )}
      </Few>
    </>
  );
}

export function Verdict({ check }: { check: Check }) {
  const { tone, meaning } = VERDICTS[check.verdict];
  return (
    <>
      <section className={`section verdict ${tone}`} aria-label="Verdict" aria-live="polite">
        <h2>{sentence(check.verdict)}</h2>
        <p>{meaning}</p>
        {check.verdict === "safe" && <RestsOn basis={check.basis} ofCode={!check.changes.length} />}
        {check.verdict === "safe" &&
          check.unseen.map((what) => (
            <p className="faint" key={what}>
              It does not see {what}.
            </p>
          ))}
      </section>
      <Environments leftOut={check.leftOut} />
      {check.truncated && <Notice>It reaches further than is listed.</Notice>}
      <div className="columns uneven">
        <div>
          <Listed title="What changes" of={check.changes} className="list stacked">
            {(change) => <Changed change={change} />}
          </Listed>
          <Doubts of={check.doubts} />
        </div>
        <div>
          <Exposures of={check.exposures} />
          <Readers of={check.readers} />
          <Owners of={check.owners} />
        </div>
      </div>
    </>
  );
}
