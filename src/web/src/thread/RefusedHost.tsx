// The notice that the sandbox kept an agent from a host.

import { useState } from "preact/hooks";
import { call } from "../protocol/socket";
import { machineOf } from "../state/machine";
import { Button } from "../ui/Button";
import { Notice } from "../ui/parts";

export function RefusedHost({ threadId, host }: { threadId: string; host: string }) {
  const [allowed, setAllowed] = useState(false);
  const allow = () => call("t3d.thread_allow_host", { threadId, host }).then(() => setAllowed(true));
  const action = !allowed && !machineOf(threadId) && (
    <Button guarded onClick={allow}>
      Allow
    </Button>
  );
  return (
    <Notice tone={allowed ? "grey" : "amber"} action={action}>
      {allowed ? "This thread may now reach" : "The sandbox refused to reach"} <code>{host}</code>.
    </Notice>
  );
}
