import { computed, signal } from "@preact/signals";
import type { ProviderView } from "../protocol/operations";
import type { Settings } from "../protocol/records";
import { subscribe, type ResultOf } from "../protocol/socket";
import { shownMachine } from "./machine";
import { report } from "./toasts";

type Environment = Omit<ResultOf<"t3d.t3_environment_read">, "preferences">;
interface ConfigItem {
  config?: { environment: Environment; providers: ProviderView[]; settings: Settings };
  payload?: { providers?: ProviderView[]; settings?: Settings };
}

export const environment = signal<Environment | undefined>(undefined);
export const ownProviders = signal<ProviderView[]>([]);
export const providers = computed(() => shownMachine.value?.providers ?? ownProviders.value);
export const settings = signal<Settings>({});
/** Rises whenever a setting may have changed. */
export const settingsVersion = signal(0);

export const findProvider = (id: string) => providers.value.find((provider) => provider.instanceId === id);
export const providerName = (id: string) => findProvider(id)?.displayName ?? id;

/** What keeps a provider from running a turn. */
export function obstacleOf(provider: ProviderView) {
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
    settings.value = config?.settings ?? payload?.settings ?? settings.value;
    ownProviders.value = config?.providers ?? payload?.providers ?? ownProviders.value;
    settingsVersion.value++;
  };
  subscribe("subscribeServerConfig", () => ({}), apply, report);
}
