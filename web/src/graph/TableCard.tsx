import type { Node, NodeProps } from "@xyflow/react";
import { EyeOff, Minus, Plus, Repeat, Table2, TriangleAlert } from "lucide-react";
import { memo } from "react";
import { useParameters } from "../address";
import { shortDataset } from "../names";
import { counted, number } from "../wording";
import { Anchors } from "./Canvas";
import { hasFoot } from "./geometry";
import type { Side } from "./graphs";
import { SIGNS } from "./looks";
import { type Card, lineId, type Row, whole } from "./scene";
import { choose, chooseLine, toggle } from "./selection";

export type CardNode = Node<{ card: Card }, "card">;

const classes = (flags: Record<string, unknown>) =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");

function ColumnRow({ card, row }: { card: Card; row: Row }) {
  const Mark = row.mark && SIGNS[row.mark];
  return (
    <button
      type="button"
      className={`row ${classes({ lit: row.lit })} ${row.mark ?? ""}`}
      tabIndex={-1}
      data-column={row.name}
      aria-pressed={row.chosen}
      title={row.gap ? `${row.name}: ${row.gap.reason}` : row.name}
      disabled={card.dataset.hidden}
      onClick={() => choose(card.dataset, row.chosen ? null : row.name)}
    >
      <span>{row.name}</span>
      {Mark && <Mark />}
      {row.gap && (row.gap.reason === "literal" ? <small>literal</small> : <TriangleAlert className="gap" />)}
    </button>
  );
}

function Hop({ card, side }: { card: Card; side: Side }) {
  const expanded = useParameters().getAll(side).includes(card.id);
  const count = card.beyond?.[side];
  if (count === 0 && !expanded) return null;
  const label = `${expanded ? "Collapse" : "Expand"} ${side} of ${card.dataset.name}`;
  return (
    <button
      type="button"
      className={`hop ${side} ${classes({ unexplored: !count && !expanded })}`}
      aria-label={label}
      title={label}
      onClick={() => toggle(side, card.id)}
    >
      {expanded ? <Minus /> : count ? `+${count}` : <Plus />}
    </button>
  );
}

export const TableCard = memo(({ data: { card } }: NodeProps<CardNode>) => {
  const { dataset, focus, chosen, dim } = card;
  const self = whole(dataset);
  return (
    <article
      className={`card ${classes({ focus, chosen, dim })} ${card.mark ?? ""}`}
      aria-label={dataset.name}
      data-card={card.id}
    >
      <Anchors />
      <button
        type="button"
        className="head"
        title={`${dataset.name}\n${dataset.namespace}`}
        disabled={dataset.hidden}
        onClick={() => choose(dataset, null)}
      >
        {dataset.hidden ? <EyeOff /> : <Table2 />}
        <strong>{dataset.hidden ? "Hidden table" : shortDataset(dataset.name, 22)}</strong>
        <small>{dataset.hidden ? "outside your namespaces" : dataset.namespace}</small>
      </button>
      {card.selfFed && (
        <button type="button" className="loop" title="Updates itself" onClick={() => chooseLine(lineId(self, self))}>
          <Repeat />
        </button>
      )}
      {(card.rows.length > 0 || hasFoot(card)) && (
        <div className="rows">
          {card.rows.map((row) => (
            <ColumnRow key={row.name} card={card} row={row} />
          ))}
          {hasFoot(card) && (
            <button type="button" className="row foot" tabIndex={-1} onClick={() => toggle("open", card.id)}>
              {!card.opened
                ? counted(card.folded, "more column")
                : card.folded
                  ? `Fold (${number(card.folded)} not shown)`
                  : "Fold"}
            </button>
          )}
        </div>
      )}
      {card.beyond && !dataset.hidden && (
        <>
          <Hop card={card} side="upstream" />
          <Hop card={card} side="downstream" />
        </>
      )}
    </article>
  );
});
