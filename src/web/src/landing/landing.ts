import { newId } from "../protocol/commands";
import type { Thread } from "../protocol/records";
import { call } from "../protocol/socket";
import { useQuery } from "../ui/hooks";

/** What the thread's record does not say of its landing, such as the reason. It may be a stage behind that. */
export function useLanding({ id, landing }: Thread) {
  const asked = landing ? { threadIds: [id], timeoutMs: 1 } : null;
  const { data, error } = useQuery("t3d.land_wait", asked, { version: `${landing?.stage} ${landing?.since}` });
  return { view: data?.landings[0], error };
}

export const undoLanding = (threadId: string) => call("t3d.land_undo", { threadId, clientRequestId: newId() });
