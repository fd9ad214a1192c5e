import { Bot, KeyRound, Monitor, QrCode } from "lucide-preact";
import { useState } from "preact/hooks";
import type { SessionView } from "../protocol/operations";
import { may } from "../protocol/session";
import { call } from "../protocol/socket";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { useQuery } from "../ui/hooks";
import { Ago, Badge, Notice, Pending, Section } from "../ui/parts";
import { type PairingCode, PairingDialog } from "./PairingDialog";

function Row({ session, onRevoked }: { session: SessionView; onRevoked: () => void }) {
  const [Icon, kind] = session.access
    ? [Bot, "Agent"]
    : session.method.includes("browser")
      ? [Monitor, "Browser"]
      : [KeyRound, "Token"];
  const name = session.client.label ?? kind;
  const revoke = async () => {
    const text = "It is signed out at once, even if it is this browser. Its threads go on.";
    if (await ask({ title: `Revoke ${name}?`, text, action: "Revoke", danger: true })) {
      await call("t3d.auth_session_revoke", { id: session.sessionId }).then(onRevoked);
    }
  };
  return (
    <li class="list-row">
      <Icon class="muted" />
      <span class="tile-text">
        <strong class="clip">{name}</strong>
        <span class="small muted">
          Paired <Ago time={session.issuedAt} />
          {!session.connected && session.lastConnectedAt && (
            <>
              {" "}
              · seen <Ago time={session.lastConnectedAt} />
            </>
          )}
        </span>
      </span>
      {session.connected && <Badge tone="green">Connected</Badge>}
      {may("access:write") && <Button onClick={revoke}>Revoke</Button>}
    </li>
  );
}

export function Clients() {
  const [code, setCode] = useState<PairingCode>();
  const { data, error, reload } = useQuery(
    "t3d.auth_session_list",
    may("access:read") ? {} : null,
    { everyMs: 3000 },
  );
  const makeCode = async () => setCode(await call("t3d.auth_pairing_create", {}));
  const close = () => {
    // A code that nobody used should not outlive its dialog. One that was used is gone already.
    call("t3d.auth_pairing_revoke", { id: code?.id ?? "" }).catch(() => undefined);
    setCode(undefined);
    reload();
  };
  return (
    <Section
      title="Paired clients"
      action={
        may("access:write") && (
          <Button icon={QrCode} onClick={makeCode}>
            Pair a phone
          </Button>
        )
      }
    >
      {!may("access:read") ? (
        <Notice>
          This browser may not manage clients. On the machine that runs t3d, open the app with <code>t3</code>, or pair
          a phone with <code>t3 pair</code>.
        </Notice>
      ) : !data ? (
        <Pending error={error} />
      ) : (
        <ul class="card list">
          {data.sessions.map((session) => (
            <Row key={session.sessionId} session={session} onRevoked={reload} />
          ))}
        </ul>
      )}
      {code && <PairingDialog code={code} onClose={close} />}
    </Section>
  );
}
