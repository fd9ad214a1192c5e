import { theme } from "../state/device";
import { canNotify, enableNotifications, notificationsWanted } from "../state/notifications";
import { environment } from "../state/providers";
import { Button } from "../ui/Button";
import { optionsOf, Segments } from "../ui/fields";
import { Page } from "../ui/Page";
import { Section } from "../ui/parts";
import { Clients } from "./Clients";
import { Projects } from "./Projects";
import { Providers } from "./Providers";

function ThisBrowser() {
  const notifies = canNotify && notificationsWanted.value && Notification.permission === "granted";
  return (
    <Section title="This browser">
      <ul class="card list">
        <li class="list-row">
          <strong class="grow">Theme</strong>
          <Segments
            label="Theme"
            value={theme.value}
            options={optionsOf({ system: "System", light: "Light", dark: "Dark" })}
            onChange={(chosen) => (theme.value = chosen)}
          />
        </li>
        <li class="list-row">
          <span class="tile-text">
            <strong>Notifications</strong>
            <span class="small muted">
              {canNotify
                ? "When a thread needs you while the app is open in the background."
                : "Browsers allow them only over HTTPS or on localhost."}
            </span>
          </span>
          <Button
            disabled={!canNotify}
            onClick={notifies ? () => (notificationsWanted.value = false) : enableNotifications}
          >
            {notifies ? "Turn off" : "Turn on"}
          </Button>
        </li>
      </ul>
    </Section>
  );
}

export function Settings() {
  return (
    <Page title="Settings">
      <Projects />
      <Providers title="Providers" />
      <Clients />
      <ThisBrowser />
      <p class="small muted">
        t3d {environment.value?.serverVersion} on {environment.value?.label}
      </p>
    </Page>
  );
}
