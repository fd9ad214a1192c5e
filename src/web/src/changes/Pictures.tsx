// A changed image, before and after.

import { useState } from "preact/hooks";
import { bytes } from "../ui/format";
import { useQuery } from "../ui/hooks";
import { Loading } from "../ui/parts";
import { argumentsFor, type ChangedFile, type DiffQuery } from "./diff";

const subtypes: Partial<Record<string, string>> = { jpg: "jpeg", ico: "x-icon", svg: "svg+xml" };

export function pictureTypeOf(path: string) {
  const extension = /\.(png|jpe?g|gif|webp|avif|bmp|ico|svg)$/.exec(path.toLowerCase())?.[1];
  return extension && `image/${subtypes[extension] ?? extension}`;
}

function Side({ name, path, base64 }: { name: string; path: string; base64: string }) {
  const [size, setSize] = useState("");
  const [broken, setBroken] = useState<string>();
  // Unlike a blob's address, this has no origin, so an SVG gains nothing by being opened in a tab.
  const url = `data:${pictureTypeOf(path)};base64,${base64}`;
  return (
    <figure class={name.toLowerCase()}>
      {broken === base64 ? (
        <p class="blank">It cannot be shown as a picture.</p>
      ) : (
        <img
          src={url}
          alt={`${name}: ${path}`}
          onLoad={({ currentTarget: image }) => setSize(`${image.naturalWidth} × ${image.naturalHeight}, `)}
          onError={() => (setBroken(base64), setSize(""))}
        />
      )}
      <figcaption class="small muted">
        <strong>{name}</strong> {size}
        {bytes(Math.floor(base64.replace(/=+$/, "").length * 0.75))}
      </figcaption>
    </figure>
  );
}

export function Pictures({ file, query }: { file: ChangedFile; query: DiffQuery }) {
  const asked = { ...argumentsFor(file, query), ignoreWhitespace: false, statOnly: true, withContents: true };
  const { data, error } = useQuery("t3d.thread_diff", asked, { version: file.version });
  if (!data) {
    return error ? <p class="blank plain">{error}</p> : <Loading />;
  }
  const { beforeBase64: before, afterBase64: after } = data.contents ?? {};
  return (
    <div class="pictures">
      {before !== undefined && <Side name="Before" path={file.oldPath ?? file.path} base64={before} />}
      {after !== undefined && <Side name="After" path={file.path} base64={after} />}
    </div>
  );
}
