import { signal } from "@preact/signals";
import { subscribe } from "../protocol/socket";
import type { Provider, Settings } from "../protocol/types";
import { report } from "./toasts";

interface Environment {
  environmentId: string;
  label: string;
  serverVersion: string;
}
interface ConfigItem {
  config?: { environment: Environment; providers: Provider[]; settings: Settings };
  payload?: { providers?: Provider[] };
}

export const environment = signal<Environment | undefined>(undefined);
export const providers = signal<Provider[]>([]);
export const settings = signal<Settings>({});

export const findProvider = (id: string) => providers.value.find((provider) => provider.instanceId === id);
export const providerName = (id: string) => findProvider(id)?.displayName ?? id;

/** What keeps a provider from running a turn. */
export function obstacleOf(provider: Provider) {
  if (!provider.enabled) {
    return "Disabled";
  }
  if (!provider.installed) {
    return "Not installed";
  }
  if (provider.status === "error") {
    return "Unavailable";
  }
  return provider.auth.status === "unauthenticated" ? "Signed out" : undefined;
}

export function followProviders() {
  const apply = ({ config, payload }: ConfigItem) => {
    environment.value = config?.environment ?? environment.value;
    settings.value = config?.settings ?? settings.value;
    providers.value = config?.providers ?? payload?.providers ?? providers.value;
  };
  subscribe("subscribeServerConfig", () => ({}), apply, report);
}
