// Markdown from a model. Markup in it stays text, and what is left is sanitised all the same.

import { Marked } from "../vendor/marked.js";
import "../vendor/purify.js";
import { Media, mediaType } from "./media.js";
import { Button } from "./parts.js";
import { toast } from "./toasts.js";
import { html, steady, useErrorBoundary, useLayoutEffect, useRef } from "./view.js";
import { literal } from "./words.js";

// Past this, parsing could hold the page up.
const LONGEST = 200_000;
const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "align", "start"],
  ADD_URI_SAFE_ATTR: ["align", "start"],
  ALLOWED_URI_REGEXP: /^(?:https?|mailto):/i,
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
  RETURN_DOM_FRAGMENT: true,
};

const marked = new Marked({
  tokenizer: { html() {}, tag() {} },
  renderer: {
    // A picture from elsewhere would tell its host that it was seen, so it is only a link.
    image(token) {
      const words = token.text || token.href;
      return this.link({ ...token, text: words, tokens: [{ type: "text", raw: words, text: words }] });
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

/** With a `machine` and a `conversation`, the workspace's media that it links to are shown. */
export const Markdown = steady(({ text, machine, conversation }) => {
  // Nesting that is deep enough exhausts the parser's stack.
  const [error] = useErrorBoundary();
  if (error || text.length > LONGEST) return html`<div class="prose verbatim">${text}</div>`;
  return html`<${Prose} text=${text} machine=${machine} conversation=${conversation} />`;
});

function Prose({ text, machine, conversation }) {
  const tokens = marked.lexer(text).filter((token) => token.type !== "space");
  const paths = new Set();
  marked.walkTokens(tokens, ({ type, href }) => {
    if (conversation && (type === "image" || type === "link") && !href.includes(":") && mediaType(href))
      paths.add(href);
  });
  return html`<div class="prose">
    ${tokens.map((token) =>
      token.type === "code"
        ? html`<${Code} text=${token.text} language=${token.lang} />`
        : html`<${Block} markup=${marked.parser([token])} />`,
    )}
    <${Media} machine=${machine} conversation=${conversation} paths=${[...paths]} />
  </div>`;
}

// As a reply streams, only its last block changes.
const Block = steady(({ markup }) => {
  const element = useRef();
  useLayoutEffect(() => {
    element.current.replaceChildren(DOMPurify.sanitize(markup, ALLOWED));
    for (const link of element.current.querySelectorAll("a[href]")) {
      Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
    }
  }, [markup]);
  return html`<div class="block" ref=${element} />`;
});

export function Code({ text, language }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return html`<figure class="code">
    <figcaption>${language}<${Button} icon="copy" label="Copy" act=${copy} /></figcaption>
    <pre tabindex="0">${literal(text)}</pre>
  </figure>`;
}
