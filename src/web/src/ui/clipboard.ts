import { toast } from "../state/toasts";

export async function copy(text: string) {
  if (isSecureContext) {
    await navigator.clipboard.writeText(text);
  } else {
    // Plain HTTP has only the old way.
    const fill = (event: ClipboardEvent) => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    if (!copied) {
      throw new Error("The browser refused to copy. Select the text instead.");
    }
  }
  toast("Copied");
}
