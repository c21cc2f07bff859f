// What is on the screen: the window of time, the tracks, and the selection.
import type { Description, Frame, Item, Span } from "./api";
import {
  type Group,
  type Line,
  ROW_HEIGHT,
  type Track,
  groupTracks,
  heightOf,
  linesWithin,
  rowsOf,
  stack,
} from "./tracks";

export const LABEL_WIDTH = 230;
export const AXIS_HEIGHT = 34;
const SHORTEST_SPAN = 10n;
const LATEST = 2n ** 63n - 1n;

export interface Selection extends Span {
  /** Heights among the scrolling tracks; absent when it covers them all. */
  heights?: [number, number];
}

function clamp(value: bigint, least: bigint, most: bigint): bigint {
  return value < least ? least : value > most ? most : value;
}

export class Scene {
  whole: Span = { start: 0n, span: 1n };
  view: Span = this.whole;
  groups: Group[] = [];
  pinned = new Set<string>();
  collapsed = new Set<string>();
  item?: Item;
  range?: Selection;
  frame?: Frame;
  width = 1;
  height = 1;
  scroll = 0;

  private tracks: Track[] = [];
  private pinnedLines: Line[] = [];
  private scrollingLines: Line[] = [];

  describe(description: Description): void {
    const [start, end] = [BigInt(description.start), BigInt(description.end)];
    this.whole = { start, span: clamp(end - start + 1n, 1n, LATEST) };
    this.groups = groupTracks(description);
    this.tracks = this.groups.flatMap((group) => group.tracks);
    this.frame = undefined;
    this.arrange();
  }

  /** After `pinned` or `collapsed` has changed. */
  arrange(): void {
    const isPinned = (track: Track): boolean => this.pinned.has(track.key);
    this.pinnedLines = stack(
      this.tracks.filter(isPinned).map((track) => ({ group: track.group, track })),
    );
    this.scrollingLines = stack(
      this.groups.flatMap((group) => [
        { group },
        ...(this.collapsed.has(group.key) ? [] : group.tracks)
          .filter((track) => !isPinned(track))
          .map((track) => ({ group, track })),
      ]),
    );
  }

  get plotWidth(): number {
    return Math.max(this.width - LABEL_WIDTH, 1);
  }

  /** Where the scrolling tracks begin. */
  get fold(): number {
    return AXIS_HEIGHT + Math.min(heightOf(this.pinnedLines), 0.6 * this.height);
  }

  get contentHeight(): number {
    return this.fold + heightOf(this.scrollingLines);
  }

  xOf(ts: bigint): number {
    return LABEL_WIDTH + (Number(ts - this.view.start) / Number(this.view.span)) * this.plotWidth;
  }

  durationOf(pixels: number): bigint {
    return BigInt(Math.round((pixels / this.plotWidth) * Number(this.view.span)));
  }

  timeAt(x: number): bigint {
    return this.view.start + this.durationOf(x - LABEL_WIDTH);
  }

  /** Keeps some of the trace in sight. */
  show({ start, span }: Span): void {
    span = clamp(span, SHORTEST_SPAN, clamp(2n * this.whole.span, SHORTEST_SPAN, LATEST));
    start = clamp(
      start,
      this.whole.start - span / 2n,
      this.whole.start + this.whole.span - span / 2n,
    );
    this.view = { start: clamp(start, -LATEST, LATEST - span), span };
  }

  showWithMargin({ start, span }: Span, share: number): void {
    const margin = BigInt(Math.ceil(Number(span) * share)) + SHORTEST_SPAN / 2n;
    this.show({ start: start - margin, span: span + 2n * margin });
  }

  showWhole(): void {
    this.showWithMargin(this.whole, 0.01);
  }

  /** The time at `x` stays where it is. */
  zoom(factor: number, x: number): void {
    const [anchor, older] = [this.timeAt(x), this.view.span];
    this.show({
      start: this.view.start,
      span: BigInt((factor < 1 ? Math.floor : Math.ceil)(Number(older) * factor)),
    });
    this.show({ start: anchor - this.durationOf(x - LABEL_WIDTH), span: this.view.span });
  }

  /** With `top` measured on the screen: the scrolling ones, and then the pinned ones. */
  visibleLines(): [Line[], Line[]] {
    const moved = (lines: Line[], by: number): Line[] =>
      lines.map((line) => ({ ...line, top: line.top + by }));
    return [
      moved(
        linesWithin(this.scrollingLines, this.scroll, this.scroll + this.height - this.fold),
        this.fold - this.scroll,
      ),
      moved(linesWithin(this.pinnedLines, 0, this.fold - AXIS_HEIGHT), AXIS_HEIGHT),
    ];
  }

  visibleRows(): number[] {
    return this.visibleLines()
      .flat()
      .flatMap(({ top, track }) => {
        const isSeen = (_: number, depth: number): boolean =>
          top + depth * ROW_HEIGHT < this.height &&
          (track?.kind === "counter" || top + (depth + 1) * ROW_HEIGHT > 0);
        return track ? rowsOf(track).filter(isSeen) : [];
      });
  }

  lineAt(y: number): Line | undefined {
    const [scrolling, pinned] = this.visibleLines();
    return linesWithin(y < this.fold ? pinned : scrolling, y, y + 0.001)[0];
  }

  rowAt(y: number): number | undefined {
    const line = this.lineAt(y);
    return (
      line?.track &&
      line.track.firstRow +
        Math.min(Math.floor((y - line.top) / ROW_HEIGHT), line.track.rowCount - 1)
    );
  }

  rowsIn({ heights }: Selection): number[] {
    const lines = heights && [
      ...(heights[0] < this.scroll ? this.pinnedLines : []),
      ...linesWithin(this.scrollingLines, ...heights),
    ];
    const tracks = lines?.flatMap(
      ({ group, track }) => track ?? (this.collapsed.has(group.key) ? group.tracks : []),
    );
    return [...new Set(tracks ?? this.tracks)].flatMap(rowsOf);
  }

  findTrack(matches: (track: Track) => boolean): Track | undefined {
    return this.tracks.find(matches);
  }

  trackOf(row: number): Track | undefined {
    return this.findTrack(
      (track) => row >= track.firstRow && row < track.firstRow + track.rowCount,
    );
  }

  /** Where a row is on the screen, or its group's heading if that is collapsed. */
  yOf(row: number): number {
    const track = this.trackOf(row);
    const depth = row - (track?.firstRow ?? row);
    const pinned = this.pinnedLines.find((line) => line.track === track);
    if (pinned) return AXIS_HEIGHT + pinned.top + depth * ROW_HEIGHT;
    const own = this.scrollingLines.find((line) => line.track === track);
    const top = own
      ? own.top + depth * ROW_HEIGHT
      : this.scrollingLines.find((line) => line.group === track?.group)?.top;
    return this.fold + (top ?? 0) - this.scroll;
  }
}
