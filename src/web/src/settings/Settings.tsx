import { ChevronRight } from "lucide-preact";
import { ConfigPage } from "../config/ConfigPage";
import { pages } from "../config/pages";
import { addNamed } from "../config/Setting";
import { theme } from "../state/device";
import { canNotify, enableNotifications, notificationsWanted } from "../state/notifications";
import { environment } from "../state/providers";
import { address } from "../state/router";
import { Button } from "../ui/Button";
import { optionsOf, Segments } from "../ui/fields";
import { Page } from "../ui/Page";
import { Section } from "../ui/parts";
import { Clients } from "./Clients";
import { Projects } from "./Projects";
import { Providers } from "./Providers";
import { PushRow } from "./PushRow";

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
        <PushRow />
      </ul>
    </Section>
  );
}

function Pages() {
  return (
    <Section title="This machine">
      <ul class="card list">
        {Object.entries(pages).map(([page, { title, about }]) => (
          <li key={page}>
            <a class="list-row" href={`/app/settings/${page}`}>
              <span class="tile-text">
                <strong>{title}</strong>
                <span class="small muted">{about}</span>
              </span>
              <ChevronRight class="muted" />
            </a>
          </li>
        ))}
      </ul>
    </Section>
  );
}

export function Settings() {
  const page = address.value.pathname.split("/")[3];
  if (page) {
    return <ConfigPage key={address.value.href} page={page} />;
  }
  return (
    <Page title="Settings">
      <Pages />
      <Projects />
      <Providers title="Providers" onAdd={() => addNamed("providerInstances")} />
      <Clients />
      <ThisBrowser />
      <p class="small muted">
        t3d {environment.value?.serverVersion} on {environment.value?.label}
      </p>
    </Page>
  );
}
