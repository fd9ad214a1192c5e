import { Plus, X } from "lucide-preact";
import type { Dedupe, DigestEncoding, Filter, Signature, SignatureScheme, Webhook } from "../protocol/operations";
import { Button } from "../ui/Button";
import { Field, optionsOf, Select, TextInput } from "../ui/fields";
import { Fold } from "../ui/parts";
import "./automations.css";

/** As it is typed and sent: with its secret, and without what the daemon fills in. */
export type WebhookForm = Pick<Webhook, "type"> &
  Partial<Omit<Webhook, "signature" | "dedupe">> & {
    signature?: (Signature & { secret?: string }) | null;
    dedupe?: Partial<Dedupe>;
  };

const schemes = {
  "": "None",
  github: "GitHub",
  stripe: "Stripe",
  slack: "Slack",
  "standard-webhooks": "Standard Webhooks",
  custom: "Another header",
};
const operators = { equals: "is", notEquals: "is not", startsWith: "starts with", in: "is one of", exists: "exists" };

export const describeFilter = ({ path, op, value }: Filter) => `${path} ${operators[op]} ${[value].flat().join(", ")}`;

/** Turns what was typed into what the daemon takes. */
export function tidyWebhook(hook: WebhookForm): WebhookForm {
  const tidy = ({ path, op, value = "" }: Filter): Filter => ({
    path: path.trim(),
    op,
    value:
      op === "exists"
        ? undefined
        : op !== "in"
          ? [value].flat().join(", ")
          : typeof value === "string"
            ? value.split(",").flatMap((each) => each.trim() || [])
            : value,
  });
  return { ...hook, filters: hook.filters?.map(tidy) ?? [] };
}

function FilterRow({ filter, onChange }: { filter: Filter; onChange: (filter?: Filter) => void }) {
  const patch = (fields: Partial<Filter>) => onChange({ ...filter, ...fields });
  return (
    <div class="filter">
      <TextInput
        required
        mono
        label="Filter path"
        placeholder="body.action"
        value={filter.path}
        onChange={(path) => patch({ path })}
      />
      <Select label="Filter test" value={filter.op} options={optionsOf(operators)} onChange={(op) => patch({ op })} />
      {filter.op === "exists" ? (
        <span />
      ) : (
        <TextInput
          label="Filter value"
          placeholder={filter.op === "in" ? "opened, reopened" : "opened"}
          value={[filter.value].flat().join(", ")}
          onChange={(value) => patch({ value })}
        />
      )}
      <Button guarded icon={X} label="Remove the filter" onClick={() => onChange()} />
    </div>
  );
}

export function HookFields({
  hook,
  hasSecret,
  onChange,
}: {
  hook: WebhookForm;
  hasSecret: boolean;
  onChange: (hook: WebhookForm) => void;
}) {
  const { signature, filters = [], dedupe = {} } = hook;
  const patch = (fields: Partial<WebhookForm>) => onChange({ ...hook, ...fields });
  const setKey = (name: "replayKey" | "coalesceKey") => (key: string) =>
    patch({ dedupe: { ...dedupe, [name]: key || undefined } });
  const sign = (fields: WebhookForm["signature"]) => patch({ signature: { ...signature, ...fields } });
  const setScheme = (scheme: SignatureScheme | "custom" | "") => {
    const way = scheme === "custom" ? { header: "", encoding: "hex" as const, prefix: "" } : scheme && { scheme };
    patch({ signature: way ? { ...way, secret: signature?.secret } : null });
  };
  return (
    <>
      <div class="fields">
        <Field label="Signature">
          <Select
            value={signature ? (signature.scheme ?? "custom") : ""}
            options={optionsOf(schemes)}
            onChange={setScheme}
          />
        </Field>
        {signature && (
          <Field label="Signing secret">
            <TextInput
              type="password"
              required={!hasSecret}
              placeholder={hasSecret ? "Unchanged" : undefined}
              value={signature.secret ?? ""}
              onChange={(secret) => sign({ secret: secret || undefined })}
            />
          </Field>
        )}
      </div>
      {signature && !signature.scheme && (
        <div class="fields">
          <Field label="Header" hint="Has the body's HMAC-SHA256.">
            <TextInput
              required
              mono
              placeholder="x-signature"
              value={signature.header ?? ""}
              onChange={(header) => sign({ header })}
            />
          </Field>
          <Field label="Prefix" hint="Such as sha256=">
            <TextInput mono value={signature.prefix ?? ""} onChange={(prefix) => sign({ prefix })} />
          </Field>
          <Field label="Encoding">
            <Select<DigestEncoding>
              value={signature.encoding ?? "hex"}
              options={optionsOf({ hex: "Hex", base64: "Base64" })}
              onChange={(encoding) => sign({ encoding })}
            />
          </Field>
        </div>
      )}
      {filters.map((filter, index) => (
        <FilterRow
          key={index}
          filter={filter}
          onChange={(next) => patch({ filters: next ? filters.with(index, next) : filters.toSpliced(index, 1) })}
        />
      ))}
      <div>
        <Button icon={Plus} onClick={() => patch({ filters: [...filters, { path: "", op: "equals" }] })}>
          Add a filter
        </Button>
      </div>
      <Fold summary="Repeats and bursts" startsOpen={Boolean(hook.dedupe ?? hook.maxDeliveryAgeMinutes)}>
        <div class="fields">
          <Field label="Replay key" hint="A request whose key was seen before is dropped.">
            <TextInput
              mono
              placeholder="{{headers.x-github-delivery}}"
              value={dedupe.replayKey ?? ""}
              onChange={setKey("replayKey")}
            />
          </Field>
          <Field label="Age limit in minutes" hint="For requests that a relay has held.">
            <TextInput
              type="number"
              value={String(hook.maxDeliveryAgeMinutes ?? "")}
              onChange={(text) => patch({ maxDeliveryAgeMinutes: text ? Number(text) : null })}
            />
          </Field>
        </div>
        <div class="fields">
          <Field label="Coalescing key" hint="A burst with one key makes one run.">
            <TextInput
              mono
              placeholder="{{body.issue.number}}"
              value={dedupe.coalesceKey ?? ""}
              onChange={setKey("coalesceKey")}
            />
          </Field>
          <Field label="Window in seconds" hint="From 10 to 3600.">
            <TextInput
              type="number"
              placeholder="120"
              value={String(dedupe.coalesceWindowSeconds ?? "")}
              onChange={(text) =>
                patch({ dedupe: { ...dedupe, coalesceWindowSeconds: text ? Number(text) : undefined } })
              }
            />
          </Field>
        </div>
      </Fold>
    </>
  );
}
