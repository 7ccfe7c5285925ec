/** The pannable surface under every diagram. */

import {
  Background,
  Controls,
  Handle,
  MiniMap,
  type Node,
  Position,
  ReactFlow,
  type ReactFlowProps,
} from "@xyflow/react";
import { type Aim, useCamera } from "./camera";
import type { Box } from "./layout";

const MANY = 24;
const VERY_MANY = 150;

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

// Without a handler, React Flow lets clicks fall through nodes that can be neither dragged nor selected.
const takeClicks = () => {};

type Props = ReactFlowProps & Aim & { nodes: Node[] };

export function Canvas({ subject, anchor, spotlight, ...diagram }: Props) {
  const { frame, follow } = useCamera(diagram.nodes, { subject, anchor, spotlight });
  return (
    <div className="canvas" ref={frame} onFocusCapture={follow}>
      <ReactFlow
        onlyRenderVisibleElements={diagram.nodes.length > VERY_MANY}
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
        <Controls showInteractive={false} fitViewOptions={{ maxZoom: 1.1 }} />
        {diagram.nodes.length > MANY && <MiniMap pannable zoomable style={{ width: 150, height: 110 }} />}
      </ReactFlow>
    </div>
  );
}
