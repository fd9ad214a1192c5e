// An agent's Markdown. HTML in it shows as text, and an image as a link, or as a picture if it is a file.

import { Marked, type Token, type Tokens } from "marked";
import { useMemo } from "preact/hooks";
import { CheckoutPictures } from "../files/assets";
import { CodeBlock } from "./Code";
import { SafeHtml } from "./SafeHtml";

const escape = (text: string) => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

function anchor(href: string, content: string) {
  if (href.startsWith("t3-thread://")) {
    return `<a href="/app/open?link=${escape(encodeURIComponent(href.toWellFormed()))}">${content}</a>`;
  }
  // Agents link to local files too, which a browser cannot open.
  return /^(https?:\/\/|mailto:)/i.test(href)
    ? `<a href="${escape(href)}" title="${escape(href)}" target="_blank" rel="noopener noreferrer">${content}</a>`
    : `<span title="${escape(href)}">${content}</span>`;
}

const marked = new Marked({
  gfm: true,
  breaks: true,
  // With no tokens for HTML, it is escaped like any other text.
  tokenizer: {
    html: () => undefined,
    tag: () => undefined,
    // One tilde is git's or a path's, and strikes nothing through.
    del: (rest) => (rest.startsWith("~~") ? false : undefined),
  },
  renderer: {
    image: ({ href, text }) => anchor(href, `Image: ${escape(text || href)}`),
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    link({ href, tokens }) {
      return anchor(href, this.parser.parseInline(tokens));
    },
    // The page's own headings come first.
    heading({ depth, tokens }) {
      const level = Math.min(6, Math.max(3, depth + 1));
      return `<h${level}>${this.parser.parseInline(tokens)}</h${level}>`;
    },
  },
});

function blocksOf(text: string) {
  try {
    const all = marked.lexer(text);
    const tokens = all.filter((token) => token.type !== "space" && token.type !== "def");
    return Object.assign(tokens, { links: JSON.stringify(all.links) });
  } catch {
    // Thousands of nested quotes or lists overflow the stack.
    return undefined;
  }
}

/** While text streams, only its last block is drawn again, unless a link's definition comes. */
function Block({ token, links, threadId }: { token: Token; links: string; threadId?: string }) {
  return useMemo(() => {
    const images: Tokens.Image[] = [];
    void marked.walkTokens([token], (each) => void (each.type === "image" && images.push(each as Tokens.Image)));
    const { text, lang } = token as Tokens.Code;
    return token.type === "code" ? (
      <CodeBlock code={text} language={lang?.split(/\s/)[0]} />
    ) : (
      <>
        <SafeHtml html={marked.parser([token])} Code={CodeBlock} />
        {threadId && images.length > 0 && <CheckoutPictures threadId={threadId} images={images} />}
      </>
    );
  }, [token.raw, links]);
}

export function Markdown({ text, threadId }: { text: string; threadId?: string }) {
  const blocks = useMemo(() => blocksOf(text), [text]);
  return blocks ? (
    <div class="markdown">
      {blocks.map((token, index) => (
        <Block key={index} token={token} links={blocks.links} threadId={threadId} />
      ))}
    </div>
  ) : (
    <p class="plain">{text}</p>
  );
}
