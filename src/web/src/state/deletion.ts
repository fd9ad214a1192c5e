import { read } from "../protocol/socket";

interface DeletionPreview {
  threadCount: number;
  /** Sentences on what goes, what is paused and what stays. */
  summary: string[];
}

export const previewDeletion = (target: { threadId: string } | { projectId: string }) =>
  read<DeletionPreview>("t3d.deletion_preview", target);
