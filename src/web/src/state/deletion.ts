import { read } from "../protocol/socket";

export const previewDeletion = (target: { threadId: string } | { projectId: string }) =>
  read("t3d.deletion_preview", target);
