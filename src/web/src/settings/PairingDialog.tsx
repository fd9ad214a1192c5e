import { Copy } from "lucide-preact";
import { useState } from "preact/hooks";
import { call, type ResultOf } from "../protocol/socket";
import { Button } from "../ui/Button";
import { copy } from "../ui/clipboard";
import { Dialog } from "../ui/Dialog";
import { duration, isLoopback } from "../ui/format";
import { useQuery, useSeconds } from "../ui/hooks";
import { Notice, Pending } from "../ui/parts";
import "./settings.css";

export type PairingCode = ResultOf<"t3d.auth_pairing_create">;

const quietZone = 4;

function Qr({ rows }: { rows: string[] }) {
  const size = rows.length + 2 * quietZone;
  const path = rows.flatMap((row, y) => [...row].map((cell, x) => (cell === "1" ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg
      class="qr"
      role="img"
      aria-label="QR code of the pairing link"
      viewBox={`${-quietZone} ${-quietZone} ${size} ${size}`}
    >
      <path d={path.join("")} />
    </svg>
  );
}

export function PairingDialog({ code, onClose }: { code: PairingCode; onClose: () => void }) {
  // Behind a tunnel, this page knows an address that the daemon does not.
  const origin = code.origin && !isLoopback(code.origin) ? code.origin : location.origin;
  const link = `${origin}/pair#token=${code.credential}`;
  const { data, error } = useQuery("t3d.qr_code", { text: link });
  const [typed, fingerprint] = code.credential.split(".");
  const left = Date.parse(code.expiresAt) - useSeconds(true);
  const [isCopied, setCopied] = useState(false);
  const open = useQuery("t3d.auth_pairing_list", {}, { everyMs: 1000 }).data?.codes;
  const isUsed = left > 1000 && open?.every(({ id }) => id !== code.id);
  const close = () => {
    // A code that is nowhere but on this screen should not outlive it.
    if (!isCopied) {
      call("t3d.auth_pairing_revoke", { id: code.id }).catch(() => undefined);
    }
    onClose();
  };
  const life = `It works once, for another ${duration(left)}${isCopied ? "" : " or until you close this"}.`;
  if (isUsed || left <= 0) {
    return (
      <Dialog title="Pair a phone" onClose={onClose}>
        <p class="dialog-body">{isUsed ? "The code has been used." : "The code has expired. Make another."}</p>
      </Dialog>
    );
  }
  return (
    <Dialog title="Pair a phone" onClose={close}>
      <div class="dialog-body pairing">
        {isLoopback(origin) && (
          <Notice tone="amber">
            <div class="stack">
              <p>The daemon listens only on this machine, so a phone cannot reach it. To serve it on your network:</p>
              <p>
                Run <code>t3 stop --keep-agents</code>, then <code>t3 serve --lan</code>, and leave that running. If it
                is a service, add <code>T3CODE_LAN=true</code> to <code>service.env</code> in its data directory and
                run <code>t3 service restart</code> instead. Either way, agents keep working.
              </p>
              <p>
                Then run <code>t3</code> to sign in here again, and make a new code. Or use a tunnel, and set its
                address under Sharing and links.
              </p>
            </div>
          </Notice>
        )}
        {data ? <Qr rows={data.rows} /> : <Pending error={error} />}
        <p class="pairing-code mono">{typed}</p>
        <p class="small muted">{life}</p>
        {fingerprint && (
          <p class="small muted plain">
            The daemon signed its own certificate, so the phone's browser warns once. Its public key has the SHA-256
            fingerprint <span class="mono">{fingerprint}</span>.
          </p>
        )}
        <Button icon={Copy} onClick={() => copy(link).then(() => setCopied(true))}>
          Copy link
        </Button>
      </div>
    </Dialog>
  );
}
