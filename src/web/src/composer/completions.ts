// What can complete the word before the caret: a file after "@", or a command after a message's first "/".

import { useQuery } from "../ui/hooks";

export interface Place {
  projectId: string;
  threadId?: string;
}

export interface Completion {
  label: string;
  hint?: string;
  /** What takes the place of the typed letters. */
  text: string;
  /** It plainly goes on from what is typed, so Enter may take it unasked. */
  continues: boolean;
}

const mostCommands = 50;

const plain = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

function useFiles(query: string | undefined, place: Place): Completion[] {
  const wanted = query === undefined ? null : { ...place, query, limit: 8 };
  const { data, latest, error } = useQuery("t3d.file_search", wanted, { delayMs: 60 });
  const files = (wanted && !error && (data ?? latest)?.files) || [];
  return files
    .map((path) => ({
      label: path,
      text: /\s/.test(path) ? `"${path}"` : path,
      continues: plain(`/${path}`).includes(plain(`/${query}`)),
    }))
    .filter(({ continues }) => data ?? continues);
}

function useCommands(query: string | undefined, place: Place, provider: string): Completion[] {
  const where = place.threadId ? { threadId: place.threadId } : { projectId: place.projectId, provider };
  const { data } = useQuery("t3d.provider_commands", query === undefined ? null : where, { version: provider });
  const typed = plain(query ?? "");
  // Nothing goes on from a whole command, so Enter sends it.
  const isWhole = data?.commands.some(({ name }) => name === query);
  return (data?.commands ?? [])
    .filter(({ name }) => plain(name).includes(typed))
    .map(({ name, hint, description }) => ({
      label: hint ? `/${name} ${hint}` : `/${name}`,
      hint: description,
      text: name,
      continues: !isWhole && plain(name).startsWith(typed),
    }))
    .sort((a, b) => Number(b.text === query) - Number(a.text === query) || Number(b.continues) - Number(a.continues))
    .slice(0, mostCommands);
}

/** `before` is the text before the caret. */
export function useCompletions(before: string, place: Place, provider: string) {
  const file = /(?:^|\s)@([^\s@]{0,200})$/.exec(before)?.[1];
  const command = /^\/(\S{0,200})$/.exec(before)?.[1];
  const files = useFiles(file, place);
  const commands = useCommands(command, place, provider);
  return command === undefined
    ? { title: "Files", typed: file ?? "", options: files }
    : { title: "Commands", typed: command, options: commands };
}
