// Pictures, sound and video from a conversation's workspace.

import { download } from "../link/files.js";
import { Button } from "./parts.js";
import { html, useEffect, useRef, useState } from "./view.js";
import { compact, leaf, literal } from "./words.js";

// No SVG: opened in a tab, it would be a document of this origin.
const TYPES = new Map(
  Object.entries({
    png: "image/png",
    jpg: "image/jpeg",
    jpeg: "image/jpeg",
    gif: "image/gif",
    webp: "image/webp",
    mp3: "audio/mpeg",
    wav: "audio/wav",
    ogg: "audio/ogg",
    opus: "audio/ogg",
    flac: "audio/flac",
    m4a: "audio/mp4",
    aac: "audio/aac",
    mp4: "video/mp4",
    webm: "video/webm",
    mov: "video/quicktime",
    mkv: "video/x-matroska",
  }),
);
const MOST_SHOWN = 6;
const UNASKED_BYTES = 8 << 20;
const MOST_BYTES = 512 << 20;

export const mediaType = (path) => TYPES.get(/\.(\w+)$/.exec(path)?.[1].toLowerCase());

export function Media({ machine, conversation, paths }) {
  const shown = paths.filter(mediaType).slice(0, MOST_SHOWN);
  if (!shown.length || !machine.can("Files.Get")) return null;
  return html`<div class="media">
    ${shown.map((path) => html`<${Piece} key=${path} machine=${machine} conversation=${conversation} path=${path} />`)}
  </div>`;
}

function Piece({ machine, conversation, path }) {
  const [most, setMost] = useState(UNASKED_BYTES);
  const [{ url, size, error }, setFile] = useState({});
  const type = mediaType(path);
  // A conversation may have hundreds, so each waits until it is in view.
  const [isSeen, setSeen] = useState(false);
  const figure = useRef();
  useEffect(() => {
    const observer = new IntersectionObserver((all) => all.some((each) => each.isIntersecting) && setSeen(true));
    observer.observe(figure.current);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    if (!isSeen) return;
    const leaving = new AbortController();
    download(machine, { conversation, path }, most, leaving.signal).then(
      ({ pieces, size }) => {
        if (leaving.signal.aborted) return;
        const url = pieces && URL.createObjectURL(new Blob(pieces, { type }));
        leaving.signal.onabort = () => URL.revokeObjectURL(url);
        setFile({ url, size });
      },
      (error) => setFile({ error }),
    );
    return () => leaving.abort();
  }, [most, isSeen]);
  const kind = type.split("/")[0];
  return html`<figure ref=${figure}>
    ${url && (kind === "image" ? html`<img src=${url} alt=${path} />` : html`<${kind} src=${url} controls aria-label=${path} />`)}
    ${!url && size > most && size <= MOST_BYTES && html`<${Button} icon="play" act=${() => setMost(MOST_BYTES)}>Load ${compact(size)}B<//>`}
    <figcaption>
      ${url ? html`<a href=${url} download=${leaf(path)}>${literal(path)}</a>` : (error?.message ?? literal(path))}
      ${size > MOST_BYTES && " is too large to show. Fetch it with /get in a terminal."}
    </figcaption>
  </figure>`;
}
