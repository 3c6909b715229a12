/** Moves the viewport, so that what the user is working on stays in view. */
import { getViewportForBounds, useReactFlow } from "@xyflow/react";
import { type RefObject, useEffect, useMemo } from "react";
import { bottom, boundsOf, centre, type Rect, right } from "../model/geometry";
import type { Graph } from "../model/graph";
import { useEditor } from "../state/editor";

export const MIN_ZOOM = 0.02;
export const MAX_ZOOM = 2;
const MIN_READABLE_ZOOM = 0.5;
const COMFORTABLE_ZOOM = 0.75;
const OPENING_ZOOM = 0.65;
const MARGIN = 20;
/** The search box stands at the top of a large canvas. */
const TOP_MARGIN = 60;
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
      if (!graph.topLevel.length) return;
      const whole = viewportForAll(graph);
      const showsAll = evenIfUnreadable || whole.zoom >= MIN_READABLE_ZOOM;
      setViewport(showsAll ? whole : viewportForStart(graph, sizeOnScreen(false)));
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

    /** Zooms out when a wider side panel would cover part of a graph that was all in view. */
    const followNarrowing = (previousWidth: number) => {
      const { graph } = useEditor.getState();
      const all = boundsOf(graph.topLevel);
      const area = visibleArea();
      const before = { ...area, width: previousWidth / getViewport().zoom };
      if (isInside(all, before) && !isInside(all, area)) fit();
    };

    return { fit, visibleArea, bringIntoView, followGrowth, followNarrowing };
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

  useEffect(() => {
    const board = element.current as HTMLElement;
    let width = board.clientWidth;
    const observer = new ResizeObserver(() => {
      if (board.clientWidth < width) control.followNarrowing(width);
      width = board.clientWidth;
    });
    observer.observe(board);
    return () => observer.disconnect();
  }, [control, element]);

  return control;
}

/** Centres the first card, as far as that leaves no empty room beyond the edges of the graph. */
function viewportForStart({ topLevel, inOrder }: Graph, screen: { width: number; height: number }) {
  const zoom = OPENING_ZOOM;
  const all = boundsOf(topLevel);
  const first = centre(inOrder.find((node) => !node.isContainer) ?? all);
  const offsetFor = (
    point: number,
    start: number,
    length: number,
    room: number,
    margin = MARGIN,
  ) => {
    const atStart = margin - start * zoom;
    const atEnd = room - MARGIN - (start + length) * zoom;
    if (atStart < atEnd) return (atStart + atEnd) / 2;
    return Math.max(atEnd, Math.min(room / 2 - point * zoom, atStart));
  };
  return {
    x: offsetFor(first.x, all.x, all.width, screen.width),
    y: offsetFor(first.y, all.y, all.height, screen.height, TOP_MARGIN),
    zoom,
  };
}

function isInside(rect: Rect, area: Rect): boolean {
  return (
    rect.x >= area.x &&
    rect.y >= area.y &&
    right(rect) <= right(area) &&
    bottom(rect) <= bottom(area)
  );
}
