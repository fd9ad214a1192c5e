// The browser's two speech interfaces.

interface Recognition {
  lang: string;
  continuous: boolean;
  interimResults: boolean;
  onresult: ((event: { resultIndex: number; results: SpeechRecognitionResultList }) => void) | null;
  onerror: ((event: { error: string }) => void) | null;
  onend: (() => void) | null;
  start(): void;
  stop(): void;
  abort(): void;
}

const known = window as unknown as Record<string, (new () => Recognition) | undefined>;
const Recognizer = known.SpeechRecognition ?? known.webkitSpeechRecognition;

export const canListen = Recognizer !== undefined;
export const canSpeak = "speechSynthesis" in window;

const refused = "The browser refuses the microphone. Allow it for this site, which must be on HTTPS or localhost.";
const problems: Partial<Record<string, string>> = {
  "not-allowed": refused,
  "service-not-allowed": refused,
  "audio-capture": "The browser finds no microphone.",
  network: "The browser cannot reach its speech service.",
  "no-speech": "",
  aborted: "",
};

interface Listener {
  /** Otherwise it ends at the first pause. */
  continuous: boolean;
  onPhrase: (text: string) => void;
  /** What it makes of the phrase so far. */
  onGuess: (text: string) => void;
  /** Silence is no problem. */
  onEnd: (problem: string) => void;
}

/** After `finish` the last phrase still comes. After `cancel` nothing does. */
export function listen({ continuous, onPhrase, onGuess, onEnd }: Listener) {
  const recognition = Object.assign(new Recognizer!(), { lang: navigator.language, continuous, interimResults: true });
  let problem = "";
  recognition.onresult = ({ resultIndex, results }) => {
    const changed = Array.from(results).slice(resultIndex);
    const textOf = (isFinal: boolean) =>
      changed.flatMap((result) => (result.isFinal === isFinal && result[0]?.transcript.trim()) || []).join(" ");
    onGuess(textOf(false));
    if (textOf(true)) {
      onPhrase(textOf(true));
    }
  };
  recognition.onerror = ({ error }) => (problem = problems[error] ?? `Dictation failed: ${error}.`);
  recognition.onend = () => (onGuess(""), onEnd(problem));
  recognition.start();
  return {
    finish: () => recognition.stop(),
    cancel: () => {
      recognition.onresult = recognition.onerror = recognition.onend = null;
      recognition.abort();
      onGuess("");
    },
  };
}

const mostSentences = 200;

/** Without code, addresses and Markdown's marks. Browsers cut a long utterance short, so it is in sentences. */
const sentencesOf = (markdown: string) =>
  markdown
    .replace(/^ *(```|~~~)[^]*?(^ *\1|$(?![^]))/gm, "Code.")
    .replace(/!?\[([^\][]*)\]\([^()]*\)/g, "$1")
    .replace(/https?:\/\/\S*[^\s.,]/g, "a link")
    .replace(/^ *([#>]+|[-+*]) |[*`|]|~~/gm, "")
    .split(/(?<=[.!?]) |\n/)
    .flatMap((sentence) => sentence.trim() || []);

/** A voice of this device is preferred, since another gets the text. */
function voice() {
  const local = speechSynthesis.getVoices().filter((each) => each.localService);
  const { language } = navigator;
  const speaks = (start: string) => local.find(({ lang }) => lang.replace("_", "-").startsWith(start));
  return speaks(language) ?? speaks(language.split("-")[0] ?? "") ?? null;
}

/** Comes after what is being said. It ends when all is said, or `hush` is called. */
export function speak(markdown: string) {
  const all = sentencesOf(markdown.slice(0, 50_000));
  const sentences = all.length > mostSentences ? [...all.slice(0, mostSentences), "The rest is on the screen."] : all;
  const say = (text: string) =>
    new Promise((done) => {
      const fields = { lang: navigator.language, voice: voice(), onend: done, onerror: done };
      speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), fields));
    });
  return Promise.all(sentences.map(say));
}

export const hush = () => speechSynthesis.cancel();
