import {
  CalendarClock,
  ChartColumn,
  ClipboardList,
  Columns3,
  Search,
  Server,
  Settings,
  SquarePen,
} from "lucide-preact";
import { paletteOpen } from "../frame/Palette";
import { modifierKey } from "../state/device";
import { environment } from "../state/providers";
import { drawerOpen } from "../state/router";
import { currentIf, ThreadList } from "./ThreadList";

const places = [
  { path: "/app/batches", title: "Batches", icon: Columns3 },
  { path: "/app/report", title: "Report", icon: ClipboardList },
  { path: "/app/automations", title: "Automations", icon: CalendarClock },
  { path: "/app/machines", title: "Machines", icon: Server },
  { path: "/app/usage", title: "Usage", icon: ChartColumn },
  { path: "/app/settings", title: "Settings", icon: Settings },
];

function search() {
  drawerOpen.value = false;
  paletteOpen.value = true;
}

export function Sidebar() {
  return (
    <nav class="sidebar" aria-label="Sidebar">
      <div class="brand">
        <img src="/icon.svg" alt="" width={20} height={20} />
        <strong>t3d</strong>
        <span class="clip muted">{environment.value?.label}</span>
      </div>
      <div class="side-group">
        <a class="side-link" href="/app/new" aria-current={currentIf("/app/new")}>
          <SquarePen />
          <span class="grow">New thread</span>
          <kbd aria-hidden>C</kbd>
        </a>
        <button class="side-link" onClick={search}>
          <Search />
          <span class="grow">Search</span>
          <kbd aria-hidden>{modifierKey} K</kbd>
        </button>
      </div>
      <ThreadList />
      <div class="side-group side-foot">
        {places.map(({ path, title, icon: Icon }) => (
          <a key={path} class="side-link" href={path} aria-current={currentIf(path)}>
            <Icon />
            {title}
          </a>
        ))}
      </div>
    </nav>
  );
}
