// What an agent or a person has put into a conversation: pictures, renders and attached files.
import { Download, ExternalLink, File as FileIcon, Image } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Attachment } from "../protocol/operations";
import { may } from "../protocol/session";
import { read } from "../protocol/socket";
import { Button } from "../ui/Button";
import { bytes } from "../ui/format";
import { useQuery } from "../ui/hooks";
import "./assets.css";

export type Source = { attachmentId: string } | { threadId: string; path: string };

export const isPicture = (name: string) => /\.(png|jpe?g|gif|webp|avif|ico|svg)$/i.test(name);
const methodFor = (source: Source) => ("path" in source ? "t3d.file_url" : "t3d.attachment_url");

/** It is asked for once, since a new address would load the thing again. */
function useAddress(source: Source, version?: unknown) {
  const key = JSON.stringify([source, version]);
  const kept = useRef<{ key: string; url: string }>();
  const { data, error } = useQuery(methodFor(source), kept.current?.key === key ? null : source, { version });
  const seen = useRef(data);
  if (data && data !== seen.current) {
    seen.current = data;
    kept.current = { key, url: data.relativeUrl };
  }
  return { url: kept.current?.url, error };
}

/** With an address of its own, as the one on screen may have expired. */
export async function openSource(source: Source, download = false) {
  const { relativeUrl } = await read(methodFor(source), { ...source, download });
  const link = { href: relativeUrl, ...(download ? { download: "" } : { target: "_blank", rel: "noopener" }) };
  Object.assign(document.createElement("a"), link).click();
}

export function Picture({ source, name, version }: { source: Source; name: string; version?: unknown }) {
  const { url, error } = useAddress(source, version);
  const [broken, setBroken] = useState<string>();
  if (error || (url && broken === url)) {
    return <p class="small muted plain">{error ?? `${name} cannot be shown as a picture.`}</p>;
  }
  return url ? <img class="picture" src={url} alt={name} onError={() => setBroken(url)} /> : null;
}

/** The images of a reply's Markdown that are files of its thread. */
export function CheckoutPictures({ threadId, images }: { threadId: string; images: { href: string; text: string }[] }) {
  const decoded = (href: string) => {
    try {
      return decodeURIComponent(href);
    } catch {
      return href;
    }
  };
  const files = images
    .map(({ href, text }) => ({ path: decoded(href.replace(/^file:\/\//, "")), text }))
    .filter(({ path }) => isPicture(path) && !/^([a-z][\w+.-]*:|\/\/)/i.test(path));
  return may("filesystem:read")
    ? files.slice(0, 20).map(({ path, text }) => <Picture key={path} source={{ threadId, path }} name={text || path} />)
    : null;
}

const frameHeights = { least: 200, most: 640 };

/** The daemon serves the page inside a second frame, which keeps it from navigating. */
function Frame({ source, title }: { source: Source; title: string }) {
  const { url, error } = useAddress(source);
  const frame = useRef<HTMLIFrameElement>(null);
  const [height, setHeight] = useState(frameHeights.least);
  useLayoutEffect(() => {
    const listener = ({ source, data }: MessageEvent<{ renderHeight?: unknown } | null>) => {
      const wanted = data?.renderHeight;
      if (typeof wanted === "number" && source && (source as Window).parent === frame.current?.contentWindow) {
        setHeight((now) => (wanted > now ? Math.min(wanted, frameHeights.most) : now));
      }
    };
    addEventListener("message", listener);
    return () => removeEventListener("message", listener);
  }, []);
  return url ? (
    <iframe ref={frame} sandbox="allow-scripts" title={title} src={url} style={{ height }} />
  ) : (
    <p class="blank" style={{ height }}>
      {error}
    </p>
  );
}

/** A page can hang or crash the tab. One that was running when that happened is not run again unasked. */
function useMayRun(id: string) {
  const key = `t3d.running.${id}`;
  const inStorage = <Value,>(use: (storage: Storage) => Value) => {
    try {
      return use(sessionStorage);
    } catch {
      return undefined;
    }
  };
  const [mayRun, setMayRun] = useState(() => !inStorage((storage) => storage.getItem(key)));
  useLayoutEffect(() => {
    if (!mayRun) {
      return;
    }
    const clear = () => inStorage((storage) => storage.removeItem(key));
    inStorage((storage) => storage.setItem(key, "yes"));
    addEventListener("pagehide", clear);
    return () => {
      removeEventListener("pagehide", clear);
      clear();
    };
  }, [mayRun]);
  return [mayRun, () => setMayRun(true)] as const;
}

function GuardedFrame({ id, title }: { id: string; title: string }) {
  const [mayRun, run] = useMayRun(id);
  return mayRun ? (
    <Frame source={{ attachmentId: id }} title={title} />
  ) : (
    <p class="row padded">
      <span class="grow small muted">This page was running when the tab stopped working.</span>
      <Button onClick={run}>Run it again</Button>
    </p>
  );
}

export function Render({ id, name, title }: Attachment & { title: string }) {
  const source = { attachmentId: id };
  return (
    <figure class="card render">
      <figcaption class="row">
        <strong class="clip">{title}</strong>
        <span class="grow small muted nowrap">by the agent</span>
        <Button icon={ExternalLink} label={`Open ${title}`} onClick={() => openSource(source)} />
      </figcaption>
      {/\.html?$/i.test(name) ? <GuardedFrame id={id} title={title} /> : <Picture source={source} name={title} />}
    </figure>
  );
}

export function SentAttachments({ list }: { list: Attachment[] }) {
  return list.length === 0 ? null : (
    <>
      {list
        .filter(({ type }) => type === "image")
        .map(({ id, name }) => (
          <Picture key={id} source={{ attachmentId: id }} name={name} />
        ))}
      <ul class="attachments" aria-label="Attachments">
        {list.map(({ id, name, type, sizeBytes }) => (
          <li key={id}>
            {type === "image" ? <Image /> : <FileIcon />}
            <span class="clip">{name}</span>
            <span class="muted nowrap">{bytes(sizeBytes)}</span>
            <Button icon={ExternalLink} label={`Open ${name}`} onClick={() => openSource({ attachmentId: id })} />
            <Button icon={Download} label={`Save ${name}`} onClick={() => openSource({ attachmentId: id }, true)} />
          </li>
        ))}
      </ul>
    </>
  );
}
