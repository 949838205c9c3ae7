// Moves files to and from an engine, in pieces that leave room for the chat.

const PIECE = 256 << 10;
const LARGEST = 16 << 20;

const encoded = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));

function decoded(text) {
  const raw = atob(text);
  return new Uint8Array(raw.length).map((_, index) => raw.charCodeAt(index));
}

/** Returns the attachment. `progress` is told the share that has gone. */
export async function upload(machine, file, progress) {
  if (file.size > LARGEST) throw new Error(`${file.name} is over the 16 MB that a file may have.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  const sha256 = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const size = bytes.length;
  for (let piece = {}; ; ) {
    const { received } = await machine.call("Files.Put", { sha256, size, ...piece });
    if (received === size) return { sha256, size, name: file.name };
    progress(received / size);
    piece = { offset: received, data: encoded(bytes.subarray(received, received + PIECE)) };
  }
}

/** A file of over `most` bytes gives only its size. */
export async function download(machine, file, most, signal) {
  const pieces = [];
  for (let offset = 0, first; !signal.aborted; ) {
    const { data, size, version } = await machine.call("Files.Get", { ...file, offset, length: PIECE });
    first ??= version;
    if (size > most) return { size };
    if (version !== first) throw new Error(`${file.path} changed as it came.`);
    pieces.push(decoded(data));
    offset += pieces.at(-1).length;
    if (!data || offset >= size) return { pieces, size };
  }
  return {};
}
