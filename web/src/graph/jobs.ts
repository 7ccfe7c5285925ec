/** Draws jobs between tables: every line is led through a card for the job that made it. */

import type { Ref } from "../api/answers";
import { keyOf, labelsOf, shortDataset, shortJob } from "../names";
import { BLANK, type Card, type End, LABEL_LETTERS, type Line, lineId, type Scene, whole } from "./scene";

type Passage = { line: Line; job: Ref };

// Spark ends a job's name with its table, which is drawn right beside it.
const nameOf = (job: Ref) => shortJob(job.name).split(" › ")[0] ?? job.name;

/** A job gets a card for each set of sources, so that no path appears from a table into one that it does not feed. */
function byCard(passages: Passage[]): Map<string, Passage[]> {
  const writes = [...Map.groupBy(passages, ({ line, job }) => keyOf(job) + line.to.card).values()];
  const cardOf = (write: Passage[]) =>
    [...new Set(write.flatMap(({ line, job }) => [`job${keyOf(job)}`, line.from.card]))].sort().join();
  return new Map([...Map.groupBy(writes, cardOf)].map(([id, group]) => [id, group.flat()]));
}

/** Lines that reach a job from one place, or leave it for one, run together. */
function legs(id: string, lines: Line[], side: "from" | "to", tables: Map<string, Ref>): Line[] {
  const job: End = { card: id, row: -1, column: null };
  const weight = (line: Line) => 4 * Number(line.chosen) + 2 * Number(line.lit) + Number(!!line.mark);
  return [...Map.groupBy(lines, (line) => line[side].card + line[side].row)].map(([place, together]) => {
    const lead = together.reduce((best, line) => (weight(line) > weight(best) ? line : best));
    const [source, target] = [tables.get(lead.from.card), tables.get(lead.to.card)];
    const opens =
      together.length > 1 && !weight(lead) && source && target ? lineId(whole(source), whole(target)) : lead.opens;
    return { ...lead, id: id + side + place, opens, [side === "from" ? "to" : "from"]: job };
  });
}

export function throughJobs(scene: Scene): Scene {
  const passes = (line: Line) => line.jobs.length > 0 && line.from.card !== line.to.card;
  const passages = scene.lines.filter(passes).flatMap((line) => line.jobs.map((job) => ({ line, job })));
  const tables = new Map(scene.cards.map((card) => [card.id, card.dataset]));
  const labels = labelsOf(
    passages.map(({ job }) => nameOf(job)),
    LABEL_LETTERS,
    shortDataset,
  );
  const cards: Card[] = [...scene.cards];
  const lines = scene.lines.filter((line) => !passes(line));
  for (const [id, group] of byCard(passages)) {
    const [job, through] = [group[0]?.job as Ref, group.map(({ line }) => line)];
    const label = labels.get(nameOf(job)) ?? job.name;
    cards.push({ ...BLANK, id, kind: "job", dataset: job, label, dim: through.every((line) => line.dim) });
    lines.push(...legs(id, through, "from", tables), ...legs(id, through, "to", tables));
  }
  return { ...scene, cards, lines };
}
