const CIRCLE_PATH = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const MICROPHONE_PATH = "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21";
const SCREEN_PATH = "M5 5h14a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2z";

const ICON_PATHS = {
  microphone: MICROPHONE_PATH,
  muted: `${MICROPHONE_PATH}M4 3l16 17`,
  url: "M5 7h8a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2V9a2 2 0 0 1 2-2zM15 11l6-3v8l-6-3",
  browser: `${SCREEN_PATH}M3 9h18`,
  pipe: "M4 10v4M8 7v10M12 4v16M16 8v8M20 11v2",
  captions: `${SCREEN_PATH}M7 11.5h2M12 11.5h5M7 15h6M16 15h1`,
  bolt: "M13.5 3L5 13.5h6L10.5 21 19 10.5h-6z",
  people:
    "M6 8a3 3 0 1 0 6 0a3 3 0 1 0-6 0M3 19a6 5 0 0 1 12 0M15.5 5.2a3 3 0 0 1 0 5.6M17.5 14.5A5 5 0 0 1 21 19",
  sliders: "M4 7h9M17 7h3M15 4.5v5M4 17h3M11 17h9M9 14.5v5",
  warning: `${CIRCLE_PATH}M12 7.5v5.5M12 16.5v.01`,
  miss: `${CIRCLE_PATH}M8.5 12h7`,
  back: "M19 12H5M11 6l-6 6 6 6",
  expand: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  smaller: "M6 12h12",
  larger: "M6 12h12M12 6v12",
  play: "M8 5.5v13l10-6.5z",
  pause: "M9 6v12M15 6v12",
  stop: "M7 7h10v10H7z",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M5 19.5h14",
  delete: "M5 7h14M10 4h4M7 7l.8 13h8.4L17 7",
  exit: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  send: "M21 3L10.5 13.5M21 3l-6.5 18-4-7.5-7.5-4z",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
};

export function createIcon(name) {
  const createSvgElement = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = createSvgElement("svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(createSvgElement("path")).setAttribute("d", ICON_PATHS[name]);
  return svg;
}
