import { File as FileIcon, Image, X } from "lucide-preact";
import { call } from "../protocol/socket";
import type { DraftAttachment } from "../state/drafts";
import { machineOf } from "../state/machine";
import { Button } from "../ui/Button";
import { bytes } from "../ui/format";

export const mostAttachments = 8;
const largestBytes = 10 * 2 ** 20;
const previewPixels = 96;

export function base64Of(file: File) {
  return new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^data:([^,]*,)?/, ""));
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}

/** It is small enough to be kept with the draft. */
async function previewOf(file: File) {
  const image = await createImageBitmap(file);
  const side = Math.min(image.width, image.height);
  const canvas = Object.assign(document.createElement("canvas"), { width: previewPixels, height: previewPixels });
  const middle = [(image.width - side) / 2, (image.height - side) / 2, side, side] as const;
  const context = Object.assign(canvas.getContext("2d")!, { imageSmoothingQuality: "high" });
  context.drawImage(image, ...middle, 0, 0, previewPixels, previewPixels);
  image.close();
  return canvas.toDataURL("image/webp");
}

/** The file is stored on the machine that has the project. */
export async function upload(file: File, projectId: string): Promise<DraftAttachment> {
  if (file.size > largestBytes) {
    throw new Error(`${file.name} is over the limit of 10 MB.`);
  }
  // Storing a file twice does no harm, so the call may be repeated.
  const payload = { name: file.name, dataBase64: await base64Of(file), ...(machineOf(projectId) && { projectId }) };
  const stored = await call("t3d.attachment_upload", payload, true);
  // One that the browser cannot draw is attached all the same.
  const preview = file.type.startsWith("image/") ? await previewOf(file).catch(() => undefined) : undefined;
  return { ...stored, preview };
}

export function AttachmentList({ list, onRemove }: { list: DraftAttachment[]; onRemove?: (index: number) => void }) {
  return list.length === 0 ? null : (
    <ul class="attachments" aria-label="Attachments">
      {list.map(({ name, type, sizeBytes, preview }, index) => (
        <li key={index}>
          {preview ? <img src={preview} alt={`Preview of ${name}`} /> : type === "image" ? <Image /> : <FileIcon />}
          <span class="clip">{name}</span>
          <span class="muted">{bytes(sizeBytes)}</span>
          {onRemove && <Button guarded icon={X} label={`Remove ${name}`} onClick={() => onRemove(index)} />}
        </li>
      ))}
    </ul>
  );
}
