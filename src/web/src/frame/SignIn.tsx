import { useState } from "preact/hooks";
import { pair } from "../protocol/session";
import { connect, connection } from "../protocol/socket";
import { Button } from "../ui/Button";
import { Field, TextInput } from "../ui/fields";
import { useAction } from "../ui/hooks";
import { Notice } from "../ui/parts";
import { pairingError } from "./start";

export function SignIn() {
  const [code, setCode] = useState("");
  const [busy, run] = useAction((message) => (pairingError.value = message));
  const submit = (event: Event) => {
    event.preventDefault();
    run(async () => {
      await pair((/token=(\w+)/.exec(code)?.[1] ?? code).replace(/[\s-]/g, "").toUpperCase());
      pairingError.value = "";
      connection.value = "connecting";
      connect();
    });
  };
  return (
    <main class="sign-in">
      <form class="stack" onSubmit={submit}>
        <img src="/icon.svg" alt="" width={44} height={44} />
        <h1>Pair this browser</h1>
        <p class="muted">
          On the machine that runs t3d, <code>t3</code> opens the app already paired. For another device, run{" "}
          <code>t3 pair</code> and enter its code here.
        </p>
        <Field label="Pairing code or link">
          <TextInput autofocus required mono value={code} onChange={setCode} />
        </Field>
        {pairingError.value && <Notice tone="red">{pairingError.value}</Notice>}
        <Button submits kind="primary" disabled={busy}>
          Pair
        </Button>
      </form>
    </main>
  );
}
