// One changed file. Its patch is loaded once it is open and near the view.

import { ChevronRight } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { Checkbox } from "../ui/fields";
import { words } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Badge, LineCounts, Loading, Notice } from "../ui/parts";
import { argumentsFor, type ChangedFile, type DiffQuery } from "./diff";
import { Lines, linesPerPage } from "./Lines";
import { linesOf, partsOf, pathOf } from "./patches";
import { Pictures, pictureTypeOf } from "./Pictures";
import { isLong, type Reading } from "./reading";

const linePixels = 20;
const modeChanges: Partial<Record<string, string>> = { "100755": "Made executable", "100644": "No longer executable" };

/** The element is in view or close to it, or has been since `version` changed. */
function useWasNear(version: string) {
  const element = useRef<HTMLDivElement>(null);
  const [seen, setSeen] = useState<string>();
  useLayoutEffect(() => {
    const options = { root: element.current?.closest(".scroller"), rootMargin: "600px 0px" };
    const observer = new IntersectionObserver((all) => all.at(-1)?.isIntersecting && setSeen(version), options);
    void (element.current && observer.observe(element.current));
    return () => observer.disconnect();
  }, [version]);
  return [element, seen] as const;
}

function usePatch(file: ChangedFile, query: DiffQuery, version?: string) {
  const asked = { ...argumentsFor(file, query), withVersions: true };
  const { data, error, reload } = useQuery("t3d.thread_diff", version === undefined ? null : asked, { version });
  const patch = useMemo(() => {
    if (!data) {
      return undefined;
    }
    // A folder may have taken the file's name.
    const parts = partsOf(data.diff).filter((part) => data.files.length === 1 || pathOf(part) === file.path);
    const { oldMode, newMode } = parts[0] ?? {};
    return {
      lines: linesOf(parts),
      isBinary: parts.some((part) => part.isBinary),
      isCut: data.truncated,
      modeChange: oldMode && newMode && oldMode !== newMode && (modeChanges[newMode] ?? `Mode ${newMode}`),
      version: data.versions?.[data.files.findIndex(({ path }) => path === file.path)]?.version,
    };
  }, [data]);
  return { patch, error, reload };
}

type Patch = NonNullable<ReturnType<typeof usePatch>["patch"]>;

/** What the lines and pictures do not say. */
function noteOn(file: ChangedFile, { lines, isBinary, isCut, modeChange }: Patch) {
  if (isCut) {
    return `${lines.length > 0 ? "The rest of this" : "This"} file's diff is too large to show.`;
  }
  if (isBinary) {
    return pictureTypeOf(file.path) ? undefined : "A binary file.";
  }
  if (lines.length > 0 || file.oldPath) {
    return undefined;
  }
  if (file.additions + file.deletions > 0) {
    return "Its lines cannot be shown. Open it in the checkout.";
  }
  return modeChange ? "Only its mode has changed." : file.kind === "modified" ? "No line differs." : "An empty file.";
}

export function FileView({ file, reading, isSplit }: { file: ChangedFile; reading: Reading; isSplit: boolean }) {
  const { query, viewed } = reading;
  const changedLines = file.additions + file.deletions;
  const isOpen = reading.isOpen(file);
  const [card, wanted] = useWasNear(`${file.version} ${file.additions} ${file.deletions}`);
  const { patch, error, reload } = usePatch(file, query, isOpen ? wanted : undefined);
  const note = patch && noteOn(file, patch);
  const setViewed = (isViewed: boolean) => {
    reading.setViewed(file, isViewed);
    // Its head may be far from its top, and what follows it would then pass unseen.
    requestAnimationFrame(() => card.current?.scrollIntoView({ block: "nearest" }));
  };
  return (
    <div
      ref={card}
      class="card file"
      role="group"
      aria-label={file.path}
      data-path={file.path}
      onFocusIn={() => reading.setCurrent(file.path)}
    >
      <div class="file-top">
        <button class="fold-head grow" aria-expanded={isOpen} onClick={() => reading.setOpen(file, !isOpen)}>
          <ChevronRight class="chevron" />
          <span class="clip from-start mono path">
            <bdi dir="ltr">{file.path}</bdi>
          </span>
          {file.kind !== "modified" && <Badge>{words(file.kind)}</Badge>}
          {!isOpen && isLong(file) && <Badge>Long</Badge>}
          <span class="grow" />
          <LineCounts {...file} />
        </button>
        <Checkbox label="Viewed" checked={viewed.has(file)} onChange={setViewed} />
      </div>
      {isOpen && (
        <div class="file-body" aria-busy={patch?.version !== file.version && !error}>
          {(viewed.hasLapsed(file) || patch?.modeChange || file.oldPath) && (
            <p class="row wrap file-facts">
              {viewed.hasLapsed(file) && <Badge tone="amber">Changed since you viewed it</Badge>}
              {patch?.modeChange && <Badge>{patch.modeChange}</Badge>}
              {file.oldPath && <span class="small muted plain">Renamed from {file.oldPath}</span>}
            </p>
          )}
          {error ? (
            <Notice tone="red" action={<Button onClick={reload}>Try again</Button>}>
              {error}
            </Notice>
          ) : !patch ? (
            <div style={{ height: Math.min(changedLines + 3, linesPerPage) * linePixels }}>{wanted && <Loading />}</div>
          ) : (
            <>
              {pictureTypeOf(file.path) && <Pictures file={file} query={query} />}
              {patch.lines.length > 0 && (
                <Lines lines={patch.lines} path={file.path} isSplit={isSplit && !/added|deleted/.test(file.kind)} />
              )}
              {note && <p class="blank">{note}</p>}
            </>
          )}
        </div>
      )}
    </div>
  );
}
