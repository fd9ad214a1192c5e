import { Bot, KeyRound, Monitor, QrCode } from "lucide-preact";
import { useState } from "preact/hooks";
import type { SessionView } from "../protocol/operations";
import { may } from "../protocol/session";
import { call } from "../protocol/socket";
import { Button } from "../ui/Button";
import { ask } from "../ui/Dialog";
import { dateTime } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Ago, Badge, Notice, Pending, Section } from "../ui/parts";
import { type PairingCode, PairingDialog } from "./PairingDialog";

function Row({ session, isOwn, onRevoked }: { session: SessionView; isOwn: boolean; onRevoked: () => void }) {
  const [Icon, kind] = session.access
    ? [Bot, "Agent"]
    : session.method.includes("browser")
      ? [Monitor, "Browser"]
      : [KeyRound, "Token"];
  const name = session.client.label ?? kind;
  const revoke = async () => {
    const who = isOwn ? "This browser" : `It was paired ${dateTime(session.issuedAt)}, and`;
    const text = `${who} is signed out at once. Its threads go on.`;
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
          <span class="mono">{session.sessionId.slice(0, 8)}</span> · paired {dateTime(session.issuedAt)}
          {!session.connected && session.lastConnectedAt && (
            <>
              {" "}
              · seen <Ago time={session.lastConnectedAt} />
            </>
          )}
        </span>
      </span>
      {isOwn && <Badge tone="accent">This browser</Badge>}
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
  const clients = useQuery("t3d.getClients", may("access:read") ? {} : null).data?.clientSessions;
  const ownId = clients?.find((client) => client.current)?.sessionId;
  const makeCode = async () => setCode(await call("t3d.auth_pairing_create", {}));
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
            <Row key={session.sessionId} session={session} isOwn={session.sessionId === ownId} onRevoked={reload} />
          ))}
        </ul>
      )}
      {code && <PairingDialog code={code} onClose={() => (setCode(undefined), reload())} />}
    </Section>
  );
}
