// The mouse and the keyboard.
import { report } from "./panels";
import { AXIS_HEIGHT, LABEL_WIDTH } from "./scene";
import { type Timeline, spanOf } from "./timeline";

const CLICK_REACH = 3; // pixels
const STAR_WIDTH = 24;
const ZOOM_STEP = 1.3;
const PAN_STEP = 0.1; // of the view

function toggle(set: Set<string>, key: string): void {
  if (!set.delete(key)) set.add(key);
}

function click(timeline: Timeline, x: number, y: number): void {
  const { scene } = timeline;
  const [line, row] = [scene.lineAt(y), scene.rowAt(y)];
  if (line && !line.track) {
    toggle(scene.collapsed, line.group.key);
  } else if (line?.track && x < LABEL_WIDTH) {
    if (x > LABEL_WIDTH - STAR_WIDTH) toggle(scene.pinned, line.track.key);
  } else if (row === undefined) {
    timeline.select(null);
  } else {
    const reach = scene.durationOf(CLICK_REACH) + 1n;
    const ts = scene.timeAt(x - scene.plotWidth / Number(scene.view.span) / 2); // rounded down
    return report(timeline.pick({ start: ts - reach, span: 2n * reach }, row));
  }
  scene.arrange();
  timeline.changed();
}

function drag(timeline: Timeline, down: PointerEvent): void {
  const { scene, canvas } = timeline;
  const [x, y, view, scroll] = [down.offsetX, down.offsetY, scene.view, scene.scroll];
  const pans = down.shiftKey || down.button === 1 || down.pointerType === "touch";
  let hasMoved = false;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    hasMoved ||= Math.hypot(offsetX - x, offsetY - y) > CLICK_REACH;
    if (hasMoved && pans) {
      scene.show({ start: view.start + scene.durationOf(x - offsetX), span: view.span });
      timeline.scrollTo(scroll + y - offsetY);
    } else if (hasMoved && x >= LABEL_WIDTH) {
      const start = scene.timeAt(Math.max(Math.min(x, offsetX), LABEL_WIDTH));
      const span = scene.timeAt(Math.max(x, offsetX)) - start || 1n;
      const above = scene.scroll - scene.fold;
      scene.item = undefined;
      scene.range = {
        start,
        span,
        heights:
          y < AXIS_HEIGHT
            ? undefined
            : [Math.min(y, offsetY) + above, Math.max(y, offsetY) + above + 1],
      };
      timeline.changed();
    }
  };
  canvas.onpointerup = canvas.onpointercancel = ({ type }) => {
    canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
    if (!hasMoved && type === "pointerup") click(timeline, x, y);
    else if (!pans && scene.range) report(timeline.selectRange(scene.range));
  };
}

function pan(timeline: Timeline, pixels: number): void {
  const { scene } = timeline;
  const by = scene.durationOf(pixels) || BigInt(Math.sign(pixels));
  scene.show({ start: scene.view.start + by, span: scene.view.span });
}

function wheel(timeline: Timeline, event: WheelEvent): void {
  const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (event.ctrlKey || event.metaKey || event.offsetY < AXIS_HEIGHT)
    timeline.scene.zoom(
      ZOOM_STEP ** ((event.deltaY * scale) / 60),
      Math.max(event.offsetX, LABEL_WIDTH),
    );
  else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
    pan(timeline, (event.deltaX || event.deltaY) * scale);
  else return; // the browser scrolls the tracks
  event.preventDefault();
  timeline.changed();
}

function press(timeline: Timeline, event: KeyboardEvent, pointerX: number | undefined): void {
  const { scene } = timeline;
  const x = Math.max(pointerX ?? LABEL_WIDTH + scene.plotWidth / 2, LABEL_WIDTH);
  const selected = scene.item ? spanOf(scene.item) : scene.range;
  // By position, so that W, A, S and D keep their shape on any layout.
  const actions: Record<string, () => void> = {
    KeyW: () => scene.zoom(1 / ZOOM_STEP, x),
    KeyS: () => scene.zoom(ZOOM_STEP, x),
    KeyA: () => pan(timeline, -PAN_STEP * scene.plotWidth),
    KeyD: () => pan(timeline, PAN_STEP * scene.plotWidth),
    KeyF: () => selected && scene.showWithMargin(selected, 0.1),
    Escape: () => timeline.select(null),
  };
  actions[event.code]?.();
  timeline.changed();
}

export function isTyping(event: KeyboardEvent): boolean {
  const inField =
    event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
  return inField || event.ctrlKey || event.metaKey || event.altKey;
}

export function listenForGestures(timeline: Timeline): void {
  const { canvas } = timeline;
  let pointerX: number | undefined;
  canvas.addEventListener("pointermove", (event) => (pointerX = event.offsetX));
  canvas.addEventListener("pointerleave", () => (pointerX = undefined));
  canvas.addEventListener("pointerdown", (event) => event.button < 2 && drag(timeline, event));
  canvas.addEventListener("wheel", (event) => wheel(timeline, event), { passive: false });
  addEventListener("keydown", (event) => isTyping(event) || press(timeline, event, pointerX));
}
