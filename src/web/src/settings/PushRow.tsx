import { useEffect, useState } from "preact/hooks";
import { pushWanted } from "../state/notifications";
import { disablePush, enablePush, pushObstacle, testPush } from "../state/push";
import { toast } from "../state/toasts";
import { Button } from "../ui/Button";

const about = "For Needs you and a batch's end, also while the app is closed. They pass, encrypted, through the "
  + "push service of this browser's maker.";

export function PushRow() {
  const [checked, setChecked] = useState<{ obstacle?: string }>();
  useEffect(() => void pushObstacle().then((obstacle) => setChecked({ obstacle })), []);
  const isOn = pushWanted.value;
  const test = () => testPush().then(() => toast("The push service has taken the test. It should show in a moment."));
  return (
    <>
      <li class="list-row">
        <span class="tile-text">
          <strong>Push messages</strong>
          <span class="small muted">{(!isOn && checked?.obstacle) || about}</span>
        </span>
        <Button disabled={!isOn && (!checked || Boolean(checked.obstacle))} onClick={isOn ? disablePush : enablePush}>
          {isOn ? "Turn push off" : "Turn push on"}
        </Button>
      </li>
      {isOn && (
        <li class="list-row">
          <span class="grow small muted">See whether they reach this device.</span>
          <Button onClick={test}>Send a test</Button>
        </li>
      )}
    </>
  );
}
