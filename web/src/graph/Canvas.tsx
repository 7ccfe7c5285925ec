/** The pannable surface under every diagram, and where its camera points. */

import {
  Background,
  Controls,
  Handle,
  MiniMap,
  type Node,
  Position,
  ReactFlow,
  type ReactFlowProps,
  useReactFlow,
} from "@xyflow/react";
import { type FocusEvent, useLayoutEffect, useRef } from "react";
import type { Box } from "./layout";

const MARGIN = 36;
const READABLE_ZOOM = 0.6;
const MANY = 24;

/** React Flow draws an edge only between handles. Lines bring their own routes, so one pair will do. */
export function Anchors() {
  return (
    <>
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </>
  );
}

export function placed({ x, y, width, height }: Box) {
  const handles = [
    { type: "target" as const, position: Position.Left, x: 0, y: 0 },
    { type: "source" as const, position: Position.Right, x: width, y: 0 },
  ];
  return { position: { x, y }, width, height, measured: { width, height }, handles };
}

/** Where to put one axis: all of the diagram if it fits, else the anchor, without showing emptiness beside it. */
function offset(room: number, extent: number, anchor: number): number {
  if (extent <= room - 2 * MARGIN) return (room - extent) / 2;
  return Math.min(MARGIN, Math.max(room - MARGIN - extent, room / 2 - anchor));
}

/** Frames the diagram when its `subject` changes. Otherwise the anchor stays put on screen while the rest moves. */
function useCamera(nodes: Node[], subject: string, anchor: string | undefined) {
  const flow = useReactFlow();
  const frame = useRef<HTMLDivElement>(null);
  const last = useRef<{ subject: string; nodes: Node[] }>(null);
  const ready = flow.viewportInitialized;

  useLayoutEffect(() => {
    if (!ready || !frame.current || !nodes.length) return;
    const now = nodes.find((node) => node.id === anchor) ?? nodes[0];
    const before = last.current?.subject === subject && last.current.nodes.find((node) => node.id === now?.id);
    last.current = { subject, nodes };
    if (!now) return;
    if (before) {
      const { x, y, zoom } = flow.getViewport();
      const [right, down] = [now.position.x - before.position.x, now.position.y - before.position.y];
      if (right || down) flow.setViewport({ x: x - right * zoom, y: y - down * zoom, zoom });
      return;
    }
    const { clientWidth, clientHeight } = frame.current;
    const width = Math.max(...nodes.map((node) => node.position.x + (node.width ?? 0)));
    const height = Math.max(...nodes.map((node) => node.position.y + (node.height ?? 0)));
    const fit = Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
    const zoom = Math.min(1.1, Math.max(fit, READABLE_ZOOM));
    flow.setViewport({
      x: offset(clientWidth, width * zoom, (now.position.x + (now.width ?? 0) / 2) * zoom),
      y: offset(clientHeight, height * zoom, (now.position.y + Math.min(now.height ?? 0, 600) / 2) * zoom),
      zoom,
    });
  }, [flow, ready, nodes, subject, anchor]);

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

// Without a handler, React Flow lets clicks fall through nodes that can be neither dragged nor selected.
const takeClicks = () => {};

type Props = ReactFlowProps & { nodes: Node[]; subject: string; anchor?: string };

export function Canvas({ subject, anchor, ...diagram }: Props) {
  const { frame, follow } = useCamera(diagram.nodes, subject, anchor);
  return (
    <div className="canvas" ref={frame} onFocusCapture={follow}>
      <ReactFlow
        minZoom={0.04}
        maxZoom={1.8}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        zoomOnDoubleClick={false}
        deleteKeyCode={null}
        panActivationKeyCode={null}
        onNodeClick={takeClicks}
        {...diagram}
      >
        <Background gap={20} />
        <Controls showInteractive={false} />
        {diagram.nodes.length > MANY && <MiniMap pannable zoomable style={{ width: 150, height: 110 }} />}
      </ReactFlow>
    </div>
  );
}
