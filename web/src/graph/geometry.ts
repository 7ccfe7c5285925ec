/** Where cards and lines go. The sizes match those in styles/graph.css, so nothing has to be measured. */

import type { Arrangement, Box, Outline, Point } from "./layout";
import type { Card, End, Line, Scene } from "./scene";

const WIDTH = 204;
const HEAD = 46;
const ROW = 22;
const PADDING = 4;
const TURN = 36;

export type Route = { path: string; middle: Point; tip: Point; backwards: boolean };
export type Plot = { scene: Scene; outline: Outline; places: Map<string, number>; joins: Map<string, number> };

export const hasFoot = (card: Card) => card.folded > 0 || card.opened;

function heightOf(card: Card): number {
  const rows = card.rows.length + Number(hasFoot(card));
  return HEAD + (rows && rows * ROW + 2 * PADDING);
}

export function plotted(scene: Scene): Plot {
  // In a fixed order, so that the same tables always come out in the same places.
  const cards = scene.cards.toSorted((one, other) => (one.id < other.id ? -1 : 1));
  const places = new Map(cards.map((card, place) => [card.id, place]));
  const pairs = new Map<string, [number, number]>();
  for (const { from, to } of scene.lines) {
    if (from.card !== to.card) pairs.set(from.card + to.card, [places.get(from.card) ?? 0, places.get(to.card) ?? 0]);
  }
  const sorted = [...pairs].sort(([one], [other]) => (one < other ? -1 : 1));
  const outline: Outline = {
    boxes: cards.map((card) => ({ width: WIDTH, height: heightOf(card) })),
    joins: sorted.map(([, ends]) => ends),
    direction: "LR",
    // A few cards leave room to spread their lines, and very many need it.
    gap: cards.length > 100 ? 360 : cards.length <= 4 ? 180 : 76,
  };
  return { scene, outline, places, joins: new Map(sorted.map(([pair], place) => [pair, place])) };
}

export function boxOf(plot: Plot, arrangement: Arrangement, card: string): Box | undefined {
  return arrangement.boxes[plot.places.get(card) ?? -1];
}

const heightAt = (box: Box, { row }: End) => box.y + (row < 0 ? HEAD / 2 : HEAD + PADDING + (row + 0.5) * ROW);
const bend = (from: Point, to: Point) =>
  `C${(from.x + to.x) / 2},${from.y} ${(from.x + to.x) / 2},${to.y} ${to.x},${to.y}`;

function alongBend(from: Point, to: Point, t: number): Point {
  const [across, down] = [1.5 * t * (1 - t) + t ** 3, t * t * (3 - 2 * t)];
  return { x: from.x + (to.x - from.x) * across, y: from.y + (to.y - from.y) * down };
}

export function routeOf(plot: Plot, arrangement: Arrangement, { from, to, mark }: Line): Route | undefined {
  const [source, target] = [boxOf(plot, arrangement, from.card), boxOf(plot, arrangement, to.card)];
  if (!source || !target) return undefined;
  const start = { x: source.x + WIDTH, y: heightAt(source, from) };
  const tip = { x: target.x, y: heightAt(target, to) };

  if (source === target) {
    const path = `M${start.x},${start.y} C${start.x + TURN},${start.y} ${start.x + TURN},${tip.y} ${start.x},${tip.y}`;
    return {
      path,
      middle: { x: start.x + TURN * 0.75, y: (start.y + tip.y) / 2 },
      tip: { ...tip, x: start.x },
      backwards: true,
    };
  }

  // An edge that closes a cycle runs against the grain, from the left of one card to the right of another.
  const backwards = target.x < source.x;
  if (backwards) [start.x, tip.x] = [source.x, target.x + WIDTH];
  const half = backwards ? -WIDTH / 2 : WIDTH / 2;
  // Lines that share a crossing fan out a little, to stay apart.
  const spread = ((to.row + 1) % 9) * 3 - 12;
  let path = `M${start.x},${start.y}`;
  let at = start;
  for (const { x, y } of arrangement.crossings[plot.joins.get(from.card + to.card) ?? -1] ?? []) {
    path += `${bend(at, { x: x - half, y: y + spread })} H${x + half}`;
    at = { x: x + half, y: y + spread };
  }
  // Lines cross halfway, so signs stand further on. A removed line tends to run beside its successor; its sign stands before.
  const middle = alongBend(at, tip, mark === "removed" ? 0.4 : 0.7);
  return { path: path + bend(at, tip), middle, tip, backwards };
}
