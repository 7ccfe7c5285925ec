import type { KeyboardEvent } from "react";
import type { Scene } from "./scene";

/** Up and down move within a card; left and right follow a line to the card at its other end. */
export function moveFocus(event: KeyboardEvent<HTMLElement>, scene: Scene) {
  const stop = event.target as HTMLElement;
  const card = stop.closest<HTMLElement>("[data-card]");
  if (!card || !event.key.startsWith("Arrow") || event.altKey || event.metaKey) return;
  event.preventDefault();
  const stopsOf = (within?: Element) => [...(within?.querySelectorAll<HTMLElement>(".head, .row") ?? [])];
  const place = Math.max(0, stopsOf(card).indexOf(stop));

  if (event.key === "ArrowUp" || event.key === "ArrowDown") {
    stopsOf(card)[place + (event.key === "ArrowUp" ? -1 : 1)]?.focus({ preventScroll: true });
    return;
  }
  const [near, far] = event.key === "ArrowLeft" ? (["to", "from"] as const) : (["from", "to"] as const);
  const lines = scene.lines.filter(
    (line) => line[near].card === card.dataset.card && (place === 0 || line[near].row === place - 1),
  );
  const end = (lines.find((line) => line.lit) ?? lines.find((line) => line.look.stroke !== "influence") ?? lines[0])?.[
    far
  ];
  if (!end) return;
  const cards = [...event.currentTarget.querySelectorAll<HTMLElement>("[data-card]")];
  stopsOf(cards.find((other) => other.dataset.card === end.card))[place && end.row + 1]?.focus({ preventScroll: true });
}
