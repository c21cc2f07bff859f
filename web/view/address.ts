// The view lives in the address after "#", so that it can be bookmarked or sent to a colleague.
import { integerOf } from "../shared/units";
import type { Scene } from "./scene";

export interface Remembered {
  scroll: number;
  picked?: { row: number; ts: bigint };
}

export function writeAddress(scene: Scene): void {
  const words = new URLSearchParams({ start: `${scene.view.start}`, span: `${scene.view.span}` });
  if (scene.scroll) words.set("scroll", `${Math.round(scene.scroll)}`);
  if (scene.item) words.set("pick", `${scene.item.row}@${scene.item.ts}`);
  for (const key of scene.pinned) words.append("pin", key);
  for (const key of scene.collapsed) words.append("fold", key);
  history.replaceState(null, "", `#${words}`);
}

export function readAddress(scene: Scene): Remembered {
  const words = new URLSearchParams(location.hash.slice(1));
  const [start, span] = [integerOf(words.get("start")), integerOf(words.get("span"))];
  if (start !== undefined && span !== undefined) scene.show({ start, span });
  else scene.showWhole();
  scene.pinned = new Set(words.getAll("pin"));
  scene.collapsed = new Set(words.getAll("fold"));
  scene.arrange();
  const [row, ts] = (words.get("pick") ?? "").split("@").map(integerOf);
  return {
    scroll: Number(integerOf(words.get("scroll")) ?? 0),
    picked: row !== undefined && ts !== undefined ? { row: Number(row), ts } : undefined,
  };
}
