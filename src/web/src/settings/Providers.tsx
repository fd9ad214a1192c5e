import { Plus, RefreshCw, Settings2 } from "lucide-preact";
import { entryPath } from "../config/pages";
import type { ProviderView } from "../protocol/operations";
import { read } from "../protocol/socket";
import { obstacleOf, ownProviders, providers } from "../state/providers";
import { Button } from "../ui/Button";
import { Advice, Badge, Loading, Section } from "../ui/parts";

async function refresh() {
  ownProviders.value = (await read("t3d.provider_list", { refresh: true })).providers;
}

function adviceFor(provider: ProviderView) {
  if (provider.instanceId === "scripted") {
    return "Built in, for trying things out. It uses no model and needs no account.";
  }
  const signIn = provider.auth.status === "unauthenticated" && "Sign in with its CLI in a terminal, then check again.";
  return provider.message ?? signIn;
}

function Standing({ provider }: { provider: ProviderView }) {
  const obstacle = obstacleOf(provider) ?? (provider.status === "warning" ? "Has a problem" : undefined);
  if (obstacle) {
    return <Badge tone={provider.installed && provider.enabled ? "amber" : "grey"}>{obstacle}</Badge>;
  }
  // Until its CLI has answered, no more is known.
  const hasAnswered = provider.version !== null || provider.auth.status === "authenticated";
  return hasAnswered ? <Badge tone="green">Ready</Badge> : <Badge>Installed</Badge>;
}

function Row({ provider }: { provider: ProviderView }) {
  const advice = adviceFor(provider);
  return (
    <li class="list-row">
      <span class="tile-text">
        <span>
          <strong>{provider.displayName}</strong> <span class="small muted">{provider.version}</span>
        </span>
        {advice && (
          <span class="small muted">
            <Advice text={advice} />
          </span>
        )}
      </span>
      <Standing provider={provider} />
      <a
        class="button quiet icon-only"
        href={entryPath("providerInstances", provider.instanceId)}
        aria-label={`Settings of ${provider.displayName}`}
      >
        <Settings2 />
      </a>
    </li>
  );
}

export function Providers({ title, onAdd }: { title: string; onAdd?: () => unknown }) {
  return (
    <Section
      title={title}
      action={
        <span class="row">
          <Button icon={RefreshCw} onClick={refresh}>
            Check again
          </Button>
          {onAdd && <Button icon={Plus} label="Add a provider" onClick={onAdd} />}
        </span>
      }
    >
      {providers.value.length === 0 ? (
        <Loading />
      ) : (
        <ul class="card list">
          {providers.value.map((each) => (
            <Row key={each.instanceId} provider={each} />
          ))}
        </ul>
      )}
    </Section>
  );
}
