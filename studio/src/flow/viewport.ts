/** Keeping in view what the user is working on. */
import { getViewportForBounds, useReactFlow } from "@xyflow/react";
import { type RefObject, useEffect, useMemo } from "react";
import { around, bottom, centre, type Rect, right } from "../model/geometry";
import type { Scene } from "../model/graph";
import { useEditor } from "../state/editor";

export const [LEAST_ZOOM, MOST_ZOOM] = [0.05, 2];
const [LEAST_READABLE, READABLE] = [0.5, 0.75];
const MARGIN = 20;
/** The list of problems at its tallest. It comes and goes as one types, and the view stays. */
const PROBLEMS = 145;

export function useViewportKeeper(board: RefObject<HTMLElement | null>) {
  const { getViewport, setViewport, setCenter } = useReactFlow();

  const keeper = useMemo(() => {
    const size = (leavesRoom: boolean) => {
      const { clientWidth, clientHeight, parentElement } = board.current as HTMLElement;
      const height = leavesRoom
        ? (parentElement as HTMLElement).clientHeight - PROBLEMS
        : clientHeight;
      return [clientWidth, height] as const;
    };
    const inView = (leavesRoom = false): Rect => {
      const [{ x, y, zoom }, [width, height]] = [getViewport(), size(leavesRoom)];
      return { x: -x / zoom, y: -y / zoom, width: width / zoom, height: height / zoom };
    };
    const whole = ({ top }: Scene, leavesRoom = false) =>
      getViewportForBounds(around(top), ...size(leavesRoom), LEAST_ZOOM, 1, `${MARGIN}px`);

    /** What is too large to be read is shown from its start, unless `isWhole`. */
    const fit = (isWhole = false) => {
      const { scene } = useEditor.getState();
      const first = scene.inOrder.find((box) => !box.isFrame) ?? scene.top[0];
      if (!first) return;
      const x = size(false)[0] / 2 - centre(first).x * READABLE;
      const start = { x, y: MARGIN - around(scene.top).y * READABLE, zoom: READABLE };
      setViewport(isWhole || whole(scene).zoom >= LEAST_READABLE ? whole(scene) : start);
    };

    const reveal = ({ boxes, links }: Scene, key = "") => {
      const box = boxes.get(key) ?? links.find((link) => link.key === key)?.source;
      const rect = box && { ...box, height: Math.min(box.height, 160) };
      const { zoom } = getViewport();
      if (rect && !(isInside(rect, inView()) && zoom >= LEAST_READABLE)) {
        setCenter(centre(rect).x, centre(rect).y, {
          zoom: Math.max(zoom, READABLE),
          duration: 200,
        });
      }
    };

    const followGrowth = (scene: Scene, before: Scene) => {
      const [now, was, view] = [around(scene.top), around(before.top), whole(scene, true)];
      // Not by the few pixels of a name that is being typed.
      const hasGrown = now.width > was.width + 2 * MARGIN || now.height > was.height + MARGIN;
      const hasLeftView = isInside(was, inView()) && !isInside(now, inView(true));
      if (hasGrown && hasLeftView && view.zoom >= LEAST_READABLE) setViewport(view);
    };

    return { fit, inView, reveal, followGrowth };
  }, [getViewport, setViewport, setCenter, board]);

  useEffect(
    () =>
      useEditor.subscribe(({ scene, sought }, before) => {
        if (sought && sought !== before.sought) {
          if ("key" in sought) keeper.reveal(scene, sought.key);
          else keeper.fit();
        } else if (scene !== before.scene) {
          keeper.followGrowth(scene, before.scene);
        }
      }),
    [keeper],
  );

  return keeper;
}

function isInside(rect: Rect, view: Rect): boolean {
  return (
    rect.x >= view.x &&
    rect.y >= view.y &&
    right(rect) <= right(view) &&
    bottom(rect) <= bottom(view)
  );
}
