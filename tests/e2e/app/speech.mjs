// Stand-ins for the browser's two speech interfaces. A test drives them through `window.speech`.

/** Runs in the page, before the app. */
export function installSpeech() {
  const queue = [];
  const speech = (globalThis.speech = {
    /** The recognition that has the microphone. */
    listener: undefined,
    said: [],
    hear(transcript, isFinal = true) {
      const { listener } = speech;
      const results = [...listener.finals, Object.assign([{ transcript }], { isFinal })];
      listener.onresult?.({ resultIndex: results.length - 1, results });
      listener.finals = isFinal ? results : listener.finals;
      return isFinal && !listener.continuous && listener.stop();
    },
    fail(error) {
      speech.listener.onerror?.({ error });
      speech.listener.stop();
    },
    finishSpeaking: () => queue.splice(0).forEach((utterance) => utterance.onend()),
  });
  globalThis.SpeechRecognition = class {
    finals = [];
    start() {
      speech.listener = this;
    }
    stop() {
      speech.listener = speech.listener === this ? undefined : speech.listener;
      this.onend?.();
    }
    abort() {
      this.stop();
    }
  };
  globalThis.SpeechSynthesisUtterance = class {
    constructor(text) {
      this.text = text;
    }
  };
  const synthesis = {
    getVoices: () => [false, true].map((localService) => ({ lang: "en-GB", localService })),
    speak(utterance) {
      speech.said.push(utterance.voice?.localService ? utterance.text : "(by an online voice)");
      queue.push(utterance);
    },
    cancel: () => queue.splice(0).forEach((utterance) => utterance.onerror()),
  };
  Object.defineProperty(globalThis, "speechSynthesis", { value: synthesis, configurable: true });
}
