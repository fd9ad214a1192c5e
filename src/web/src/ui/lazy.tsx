import { signal } from "@preact/signals";
import type { ComponentType } from "preact";
import { connection } from "../protocol/socket";
import { Button } from "./Button";
import { Loading, Notice } from "./parts";

export const Nothing = () => null;

/** A component whose code is fetched when it is first shown, once the daemon is there to serve it. */
export function lazy<Props extends object>(load: () => Promise<ComponentType<Props>>, Waiting?: ComponentType<Props>) {
  const loaded = signal<ComponentType<Props> | "failed" | undefined>(undefined);
  let started = false;
  return function Lazy(props: Props) {
    if (!started && connection.value === "live") {
      started = true;
      load().then(
        (component) => (loaded.value = component),
        () => (loaded.value = "failed"),
      );
    }
    const Loaded = loaded.value;
    if (Loaded === "failed") {
      const reload = <Button onClick={() => location.reload()}>Reload</Button>;
      return (
        <Notice tone="amber" action={reload}>
          This part did not load. t3d may have been updated.
        </Notice>
      );
    }
    return Loaded ? <Loaded {...props} /> : Waiting ? <Waiting {...props} /> : <Loading />;
  };
}
