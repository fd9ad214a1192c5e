import type { FileStat } from "../protocol/operations";
import { LineCounts } from "../ui/parts";

const mostListed = 100;

export function FileList({ files }: { files: FileStat[] }) {
  return (
    <ul class="small">
      {files.slice(0, mostListed).map((file) => (
        <li key={file.path} class="row">
          <span class="clip grow mono">{file.path}</span>
          <LineCounts {...file} />
        </li>
      ))}
      {files.length > mostListed && <li class="muted">and {files.length - mostListed} more</li>}
    </ul>
  );
}
