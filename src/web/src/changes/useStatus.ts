import type { Thread } from "../protocol/records";
import { useQuery } from "../ui/hooks";

/** The git status of a thread's checkout, with the files and commits of its other projects counted in. */
export function useStatus(thread: Thread, version: string) {
  const options = { version, everyMs: 10_000 };
  const own = useQuery("t3d.vcs_status", { threadId: thread.id }, options);
  // A thread's companions never change, so neither does the number of hooks.
  const others = (thread.companions ?? []).map(({ threadId, place }) => ({
    place,
    ...useQuery("t3d.vcs_status", { threadId }, options),
  }));
  const files = others.flatMap(
    ({ place, data }) => data?.workingTree.files.map((file) => ({ ...file, path: `${place}/${file.path}` })) ?? [],
  );
  const data = own.data && {
    ...own.data,
    aheadCount: others.reduce((sum, other) => sum + (other.data?.aheadCount ?? 0), own.data.aheadCount),
    workingTree: { ...own.data.workingTree, files: [...own.data.workingTree.files, ...files] },
  };
  return {
    data: others.every((other) => other.data ?? other.failure) ? data : undefined,
    failure: own.failure,
    reload: () => [own, ...others].forEach((each) => each.reload()),
  };
}
