/** Where a diagram's camera points. It moves only when there is something new to see. */

import { type Node, useReactFlow, type Viewport } from "@xyflow/react";
import { type FocusEvent, useLayoutEffect, useRef } from "react";
import type { Box } from "./layout";

const MARGIN = 32;
const GLIDE_MS = 300;
// Nodes are shown all together if they stay legible; otherwise some of them, at a size that reads well.
const ZOOM = { legible: 0.45, readable: 0.62, most: 1.1 };

export type Aim = {
  /** The diagram is framed anew when this changes. */
  subject: string;
  /** The node that stays in place on screen when the layout changes. */
  anchor?: string;
  /** Nodes to bring into view, once for each `name`. */
  spotlight?: { name: string; nodes: Set<string> };
};

function boundsOf(nodes: Node[]): Box {
  const x = Math.min(...nodes.map((node) => node.position.x));
  const y = Math.min(...nodes.map((node) => node.position.y));
  const right = Math.max(...nodes.map((node) => node.position.x + (node.width ?? 0)));
  const bottom = Math.max(...nodes.map((node) => node.position.y + (node.height ?? 0)));
  return { x, y, width: right - x, height: bottom - y };
}

/** Along one axis: all of the extent if it fits, else the anchor, without showing emptiness beside it. */
function offset(room: number, extent: number, anchor: number): number {
  if (extent <= room - 2 * MARGIN + 1) return (room - extent) / 2;
  return Math.min(MARGIN, Math.max(room - MARGIN - extent, room / 2 - anchor));
}

function framing(screen: DOMRect, all: Box, anchor: Box): Viewport {
  const fit = Math.min((screen.width - 2 * MARGIN) / all.width, (screen.height - 2 * MARGIN) / all.height);
  const zoom = Math.min(ZOOM.most, fit >= ZOOM.legible ? fit : ZOOM.readable);
  return {
    x: offset(screen.width, all.width * zoom, (anchor.x - all.x + anchor.width / 2) * zoom) - all.x * zoom,
    y:
      offset(screen.height, all.height * zoom, (anchor.y - all.y + Math.min(anchor.height, 600) / 2) * zoom) -
      all.y * zoom,
    zoom,
  };
}

function shows(screen: DOMRect, { x, y, zoom }: Viewport, box: Box): boolean {
  const [left, top] = [x + box.x * zoom, y + box.y * zoom];
  return left >= 0 && top >= 0 && left + box.width * zoom <= screen.width && top + box.height * zoom <= screen.height;
}

export function useCamera(nodes: Node[], { subject, anchor, spotlight }: Aim) {
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const last = useRef<{ subject: string; nodes: Node[]; spotlit?: string }>(null);
  const ready = flow.viewportInitialized;

  useLayoutEffect(() => {
    const now = nodes.find((node) => node.id === anchor) ?? nodes[0];
    if (!ready || !frame.current || !now) return;
    const screen = frame.current.getBoundingClientRect();
    const before = last.current?.subject === subject && last.current.nodes.find((node) => node.id === now.id);
    const lit = nodes.filter((node) => spotlight?.nodes.has(node.id));
    const newlyLit = lit.length > 0 && spotlight?.name !== last.current?.spotlit;
    last.current = { subject, nodes, spotlit: spotlight?.name };

    if (!before) {
      const whole = framing(screen, boundsOf(nodes), boundsOf([now]));
      const enough = !lit.length || shows(screen, whole, boundsOf(lit));
      flow.setViewport(enough ? whole : framing(screen, boundsOf(lit), boundsOf([now])));
      return;
    }
    const { x, y, zoom } = flow.getViewport();
    const steady = {
      x: x - (now.position.x - before.position.x) * zoom,
      y: y - (now.position.y - before.position.y) * zoom,
      zoom,
    };
    if (steady.x !== x || steady.y !== y) flow.setViewport(steady);
    if (newlyLit && (zoom < ZOOM.legible || !shows(screen, steady, boundsOf(lit)))) {
      const duration = matchMedia("(prefers-reduced-motion)").matches ? 0 : GLIDE_MS;
      flow.setViewport(framing(screen, boundsOf(lit), boundsOf([now])), { duration });
    }
  }, [flow, ready, nodes, subject, anchor, spotlight]);

  /** Keeps what the keyboard has reached on screen. */
  function follow({ target }: FocusEvent) {
    if (!frame.current || !target.matches(".react-flow__node :focus-visible")) return;
    // The browser scrolls to what has the focus, which would shift the surface under the camera.
    frame.current.firstElementChild?.scrollTo(0, 0);
    const [outer, inner] = [frame.current.getBoundingClientRect(), target.getBoundingClientRect()];
    const right = Math.max(0, outer.left + MARGIN - inner.left) + Math.min(0, outer.right - MARGIN - inner.right);
    const down = Math.max(0, outer.top + MARGIN - inner.top) + Math.min(0, outer.bottom - MARGIN - inner.bottom);
    const { x, y, zoom } = flow.getViewport();
    if (right || down) flow.setViewport({ x: x + right, y: y + down, zoom });
  }

  return { frame, follow };
}
