/** Moves the viewport, so that what the user is working on stays in view. */
import { getViewportForBounds, useReactFlow } from "@xyflow/react";
import { type RefObject, useEffect, useMemo } from "react";
import { bottom, boundsOf, centre, type Rect, right } from "../model/geometry";
import type { Graph } from "../model/graph";
import { useEditor } from "../state/editor";

export const MIN_ZOOM = 0.05;
export const MAX_ZOOM = 2;
const MIN_READABLE_ZOOM = 0.5;
const COMFORTABLE_ZOOM = 0.75;
const MARGIN = 20;
/** The list of problems comes and goes as one types, so the view leaves this much room for it. */
const MAX_PROBLEMS_HEIGHT = 145;

export function useViewportControl(element: RefObject<HTMLElement | null>) {
  const { getViewport, setViewport, setCenter } = useReactFlow();

  const control = useMemo(() => {
    const sizeOnScreen = (leaveRoomForProblems: boolean) => {
      const { clientWidth, clientHeight, parentElement } = element.current as HTMLElement;
      const height = leaveRoomForProblems
        ? (parentElement as HTMLElement).clientHeight - MAX_PROBLEMS_HEIGHT
        : clientHeight;
      return { width: clientWidth, height };
    };

    const visibleArea = (leaveRoomForProblems = false): Rect => {
      const { x, y, zoom } = getViewport();
      const { width, height } = sizeOnScreen(leaveRoomForProblems);
      return { x: -x / zoom, y: -y / zoom, width: width / zoom, height: height / zoom };
    };

    const viewportForAll = ({ topLevel }: Graph, leaveRoomForProblems = false) => {
      const { width, height } = sizeOnScreen(leaveRoomForProblems);
      return getViewportForBounds(boundsOf(topLevel), width, height, MIN_ZOOM, 1, `${MARGIN}px`);
    };

    /** Shows the whole graph. If that would be too small to read, it shows the start instead. */
    const fit = (evenIfUnreadable = false) => {
      const { graph } = useEditor.getState();
      const first = graph.inOrder.find((node) => !node.isContainer) ?? graph.topLevel[0];
      if (!first) return;
      const whole = viewportForAll(graph);
      const start = {
        x: sizeOnScreen(false).width / 2 - centre(first).x * COMFORTABLE_ZOOM,
        y: MARGIN - boundsOf(graph.topLevel).y * COMFORTABLE_ZOOM,
        zoom: COMFORTABLE_ZOOM,
      };
      setViewport(evenIfUnreadable || whole.zoom >= MIN_READABLE_ZOOM ? whole : start);
    };

    /** Brings a node, or the source of an edge, into view. Of a container, its top is enough. */
    const bringIntoView = ({ nodes, edges }: Graph, key = "") => {
      const node = nodes.get(key) ?? edges.find((edge) => edge.key === key)?.source;
      if (!node) return;
      const top = { ...node, height: Math.min(node.height, 160) };
      const { zoom } = getViewport();
      if (isInside(top, visibleArea()) && zoom >= MIN_READABLE_ZOOM) return;
      const { x, y } = centre(top);
      setCenter(x, y, { zoom: Math.max(zoom, COMFORTABLE_ZOOM), duration: 200 });
    };

    /** Zooms out when an edit makes a graph that was all in view outgrow it. */
    const followGrowth = (graph: Graph, previous: Graph) => {
      const after = boundsOf(graph.topLevel);
      const before = boundsOf(previous.topLevel);
      // The few pixels that a name gains while it is being typed don't count.
      const hasGrown =
        after.width > before.width + 2 * MARGIN || after.height > before.height + MARGIN;
      const hasLeftView = isInside(before, visibleArea()) && !isInside(after, visibleArea(true));
      const whole = viewportForAll(graph, true);
      if (hasGrown && hasLeftView && whole.zoom >= MIN_READABLE_ZOOM) setViewport(whole);
    };

    return { fit, visibleArea, bringIntoView, followGrowth };
  }, [getViewport, setViewport, setCenter, element]);

  useEffect(
    () =>
      useEditor.subscribe(({ graph, revealRequest }, previous) => {
        if (revealRequest && revealRequest !== previous.revealRequest) {
          if ("key" in revealRequest) control.bringIntoView(graph, revealRequest.key);
          else control.fit();
        } else if (graph !== previous.graph) {
          control.followGrowth(graph, previous.graph);
        }
      }),
    [control],
  );

  return control;
}

function isInside(rect: Rect, area: Rect): boolean {
  return (
    rect.x >= area.x &&
    rect.y >= area.y &&
    right(rect) <= right(area) &&
    bottom(rect) <= bottom(area)
  );
}
