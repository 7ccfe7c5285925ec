import type { NodeProps } from "@xyflow/react";
import { LayoutDashboard } from "lucide-react";
import { memo } from "react";
import { showUses } from "./selection";
import { type CardNode, Head } from "./TableCard";

export const ExposureCard = memo(({ data: { card } }: NodeProps<CardNode>) => (
  <article
    className={card.dim ? "card exposure dim" : "card exposure"}
    aria-label={`Exposure ${card.dataset.name}`}
    data-card={card.id}
  >
    <Head card={card} icon={<LayoutDashboard />} onClick={() => card.uses && showUses(card.uses)} />
  </article>
));
