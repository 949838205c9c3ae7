// The icons, each one stroked path on a grid of 24.

import { html } from "./view.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const PATHS = {
  alert: `${ring(12, 12, 9)}M12 7.5v5.5M12 16.4v.1`,
  archive: "M3.5 5h17v4h-17zM5 9v10h14V9M10 13h4",
  bell: "M5 17h14l-1.5-2.5V10a5.5 5.5 0 0 0-11 0v4.5zM10 20h4",
  board: "M4 4.5h4v15H4zM10 4.5h4v9h-4zM16 4.5h4v12h-4z",
  book: "M12 6.5C10 5 7 4.5 4 5v13c3-.5 6 0 8 1.5c2-1.5 5-2 8-1.5V5c-3-.5-6 0-8 1.5v13",
  branch: `${ring(7, 5.5, 2)}${ring(7, 18.5, 2)}${ring(17, 8, 2)}M7 7.5v9M17 10c0 4-10 2-10 6.5`,
  brush: "M20 4l-9 9M11 13c-3-2-5 1-5 3s-1 3-2 3.5c5 1.5 9-2 7-6.5",
  bug: "M8 10a4 4 0 0 1 8 0v5a4 4 0 0 1-8 0zM8 12.5H4M20 12.5h-4M8 9L5 7M16 9l3-2M8 16l-3 2M16 16l3 2M12 12v7",
  chart: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  chat: "M4 5h16v11h-9l-4.5 4v-4H4z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  clip: "M19 11.5l-7 7a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3.1 3.1 0 0 1 4.4 4.4L10 16.3a1.5 1.5 0 0 1-2.2-2.2L14.5 7.5",
  clock: `${ring(12, 12, 8.5)}M12 7.5V12l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  code: "M8.5 7.5L4 12l4.5 4.5M15.5 7.5L20 12l-4.5 4.5M13.3 5.5l-2.6 13",
  compass: `${ring(12, 12, 8.5)}M15.5 8.5l-2 5l-5 2l2-5z`,
  copy: "M9 9h11v11H9zM5.5 15H4V4h11v1.5",
  device: "M3 6h13v2M3 6v9h9M6 18.5h6M15 11h6v9h-6z",
  down: "M6.5 9.5l5.5 5.5l5.5-5.5",
  eye: `M2.5 12C5 7.5 8.3 5.8 12 5.8s7 1.7 9.5 6.2c-2.5 4.5-5.8 6.2-9.5 6.2S5 16.5 2.5 12z${ring(12, 12, 2.6)}`,
  file: "M6 3.5h8l4 4v13H6zM13.5 3.5V8H18",
  flag: "M6 21V4M6 5h12l-3 4l3 4H6",
  flask: "M9 4h6M10 4v6l-5 9.5h14L14 10V4M7.5 15h9",
  folder: "M3.5 6h6l2 2.5h9V19h-17z",
  inbox: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h4.5l1.5 2.5h4l1.5-2.5H20",
  machine: "M4 5h16v6H4zM4 13h16v6H4zM7.5 8h.1M7.5 16h.1",
  menu: "M4 7h16M4 12h16M4 17h16",
  moon: "M19.5 14.5A8 8 0 0 1 9.5 4.5a8 8 0 1 0 10 10z",
  more: `${ring(5.5, 12, 0.7)}${ring(12, 12, 0.7)}${ring(18.5, 12, 0.7)}`,
  pause: "M8.5 6v12M15.5 6v12",
  pen: "M4.5 19.5l1-4.5L16 4.5L19.5 8L9 18.5zM13.5 7l3.5 3.5",
  person: `${ring(12, 8, 3.5)}M5 20c.5-4 3.5-5.5 7-5.5s6.5 1.5 7 5.5`,
  pin: "M9 4h6l-.5 6l3 4h-11l3-4zM12 14v6.5",
  play: "M8 5.5v13l10.5-6.5z",
  plus: "M12 5v14M5 12h14",
  right: "M9.5 6.5l5.5 5.5l-5.5 5.5",
  search: `${ring(10.5, 10.5, 6)}M15 15l5 5`,
  send: "M12 19V5.5M6 11l6-6l6 6",
  shield: "M12 3.5l7 2.5v6c0 4-3 7-7 8.5c-4-1.5-7-4.5-7-8.5V6z",
  spark: "M12 4c.6 4.8 3.2 7.4 8 8c-4.8.6-7.4 3.2-8 8c-.6-4.8-3.2-7.4-8-8c4.8-.6 7.4-3.2 8-8z",
  stop: "M7 7h10v10H7z",
  sun: `${ring(12, 12, 3.5)}M12 3v2M12 19v2M3 12h2M19 12h2M5.6 5.6L7 7M17 17l1.4 1.4M5.6 18.4L7 17M17 7l1.4-1.4`,
  team: `${ring(12, 6.5, 2.5)}${ring(6, 17, 2.5)}${ring(18, 17, 2.5)}M10.7 8.8l-3.4 6M13.3 8.8l3.4 6M8.5 17h7`,
  terminal: "M5 7.5l5 4.5l-5 4.5M12.5 17H19",
  zap: "M13 3.5L5.5 13.5H11l-.5 7l8-10.5H13z",
};

export function Icon({ name }) {
  return html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
}
