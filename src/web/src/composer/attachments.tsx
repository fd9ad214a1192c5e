import { File as FileIcon, Image, X } from "lucide-preact";
import { call } from "../protocol/socket";
import type { Attachment } from "../protocol/types";
import { Button } from "../ui/Button";
import { bytes } from "../ui/format";

export const mostAttachments = 8;
const largestBytes = 10 * 2 ** 20;

function base64Of(file: File) {
  return new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^data:([^,]*,)?/, ""));
    reader.onerror = () => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}

export async function upload(file: File) {
  if (file.size > largestBytes) {
    throw new Error(`${file.name} is over the limit of 10 MB.`);
  }
  // Storing a file twice does no harm, so the call may be repeated.
  return call<Attachment>("t3d.attachment_upload", { name: file.name, dataBase64: await base64Of(file) }, true);
}

export function AttachmentList({ list, onRemove }: { list: Attachment[]; onRemove?: (index: number) => void }) {
  return list.length === 0 ? null : (
    <ul class="attachments" aria-label="Attachments">
      {list.map(({ name, type, sizeBytes }, index) => (
        <li key={index}>
          {type === "image" ? <Image /> : <FileIcon />}
          <span class="clip">{name}</span>
          <span class="muted">{bytes(sizeBytes)}</span>
          {onRemove && <Button icon={X} label={`Remove ${name}`} onClick={() => onRemove(index)} />}
        </li>
      ))}
    </ul>
  );
}
