// Two episodes side by side: the first and the last champion, or a person and the last champion.
const SIZE = 800;
const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const isMatch = data.seats > 1;
const keys = new Map(data.keys.map(([key, action]) => [key.toLowerCase(), action]));
const held = new Set();
const tapped = new Set(); // since the last step, so that a short press is not lost
let mode = "watch"; // or the side that a person plays
let running = !matchMedia("(prefers-reduced-motion: reduce)").matches;
let seed = 0;
let due = 0; // steps that the clock has run ahead
let rested = 0; // steps since both episodes ended
let clicked = null;
let before;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const root = document.querySelector("#game");
const panels = add(root, "div", { className: "panels" });
const views = [0, 1].map(() => {
  const figure = add(panels, "figure");
  const canvas = add(figure, "canvas", { width: SIZE, height: SIZE });
  return { canvas, pen: canvas.getContext("2d"), caption: add(figure, "figcaption"), targets: [] };
});
const controls = add(root, "div", { className: "controls" });
const button = (textContent, onclick) => add(controls, "button", { type: "button", textContent, onclick });
const pause = button("Pause", () => (running = !running));
button("New game", () => start(mode, seed + 1));
button("Watch", () => start("watch", seed));
if (keys.size || data.clicks)
  (isMatch ? ["Play first", "Play second"] : ["Play"]).forEach((name, side) => button(name, () => start(side, seed + 1)));
const speed = add(add(controls, "label", { textContent: "Speed " }), "select");
for (const value of [0.25, 0.5, 1, 2, 4, 16]) add(speed, "option", { value, textContent: `${value}×`, selected: value === 1 });
const pad = add(root, "div", { className: "controls", hidden: true });
add(pad, "span", { textContent: [data.clicks && "Click in the picture.", keys.size && "Keys:"].filter(Boolean).join(" ") });
for (const [key] of data.keys) {
  const lift = () => held.delete(key.toLowerCase());
  const onpointerdown = () => press(key.toLowerCase());
  add(pad, "button", { type: "button", textContent: NAMES[key] ?? key, onpointerdown, onpointerup: lift, onpointerleave: lift });
}

function start(newMode, newSeed) {
  const plays = newMode !== "watch";
  if (plays || mode !== "watch") running = !plays || !data.rest; // a game that will not wait starts at the first key
  [mode, seed, due, rested, clicked, pad.hidden] = [newMode, newSeed, 0, 0, null, !plays];
  tapped.clear();
  const against = isMatch ? " against a random player" : "";
  const episodes = [0, 1].map(() => new Episode(seed, null, seed % 2));
  Object.assign(views[0], { title: `Best of generation 1${against}`, episode: episodes[0], player: players[0]() });
  Object.assign(views[1], { title: `Champion${against}`, episode: episodes[1], player: players[1]() });
  if (plays) Object.assign(views[0], { title: "You", player: null });
  if (plays && isMatch)
    Object.assign(views[0], { title: "You against the champion", episode: new Episode(seed, players[1](), mode) });
  views[1].canvas.parentNode.hidden = plays && isMatch;
  if (plays) document.activeElement?.blur(); // or the space bar would press the button again
}

function press(key) {
  if (views[0].episode.over) return;
  if (!views[0].episode.tick) running = true;
  held.add(key);
  tapped.add(key);
}

// The person's action: a choice by the last key, or numbers to which each key adds its own. Null means wait.
function personsAction(episode) {
  const pressed = [...new Set([...(data.rest ? held : []), ...tapped])].map((key) => keys.get(key));
  const choices = [...pressed, clicked].filter((action) => action && (!data.chooses || episode.allows(action[0])));
  tapped.clear();
  clicked = null;
  if (!choices.length) return data.rest ?? (data.chooses && !episode.needsChoice() ? [0] : null);
  if (data.chooses) return choices.at(-1);
  const rest = data.rest ?? choices[0].map(() => 0);
  return rest.map((value, i) => choices.reduce((sum, action) => sum + action[i] - value, value));
}

function advance() {
  const live = views.filter(({ episode, canvas }) => !episode.over && !canvas.parentNode.hidden);
  for (const { episode, player } of live) {
    const action = player ? null : personsAction(episode);
    if (!player && !action) return;
    episode.advance(player ? player(episode.seen(0)) : outputsFor(action));
  }
  if (!live.length && mode === "watch" && ++rested > 1.5 * data.pace) start(mode, seed + 1);
}

function paint(view) {
  const { pen, episode } = view;
  const values = draw(episode.state);
  pen.clearRect(0, 0, SIZE, SIZE);
  Object.assign(pen, { lineCap: "round", textAlign: "center", textBaseline: "middle" });
  view.targets = [];
  for (const [kind, colour, places, words] of data.shapes) {
    const [opacity, action, ...own] = places.map((place) => values[place]);
    const [x, y, a, b, width] = own.map((value, i) => SIZE * (i === 1 ? 1 - value : value));
    const path = new Path2D();
    if (kind === "circle") path.arc(x, y, Math.abs(a), 0, 2 * Math.PI);
    if (kind === "rectangle") path.rect(x, y, a, -b);
    if (action >= 0) view.targets.unshift([path, action]);
    if (!(opacity > 0)) continue;
    pen.fillStyle = pen.strokeStyle = "black"; // which stays if the colour is not one
    Object.assign(pen, { fillStyle: colour, strokeStyle: colour, globalAlpha: Math.min(opacity, 1) });
    if (kind === "text") {
      pen.font = `${a}px system-ui, sans-serif`;
      pen.fillText(words.map(([text, decimals], i) => text + (decimals === null ? "" : shown(own, words, i))).join(""), x, y);
    } else if (kind === "line") {
      path.moveTo(x, y);
      path.lineTo(a, SIZE - b);
      pen.lineWidth = width;
      pen.stroke(path);
    } else pen.fill(path);
  }
  const status = episode.over ? ". Game over" : !view.player && !running && !episode.tick ? ". Press a key to start" : "";
  view.caption.textContent = `${view.title}: score ${Number(episode.score.toPrecision(5))}, step ${episode.tick}${status}`;
}

// The number that follows a piece of a text. Those of a text come after its place and its size.
function shown(numbers, words, piece) {
  return numbers[3 + words.slice(0, piece).filter(([, decimals]) => decimals !== null).length].toFixed(words[piece][1]);
}

function frame(now) {
  if (running) due += (Math.min(now - (before ?? now), 1000) * data.pace * speed.value) / 1000;
  before = now;
  if (running && !data.rest && mode !== "watch" && (clicked || tapped.size)) due = 1; // a move is made at once
  for (; due >= 1; due--) advance();
  pause.textContent = running ? "Pause" : "Go on";
  views.forEach(paint);
  requestAnimationFrame(frame);
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (mode === "watch" || !keys.has(key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) press(key);
});
addEventListener("keyup", (event) => held.delete(event.key.toLowerCase()));
addEventListener("blur", () => held.clear());
views[0].canvas.onclick = ({ offsetX, offsetY, target }) => {
  const [x, y] = [offsetX, offsetY].map((offset) => (offset * SIZE) / target.clientWidth);
  const hit = views[0].targets.find(([path]) => views[0].pen.isPointInPath(path, x, y));
  if (mode !== "watch" && hit) [clicked, running] = [[hit[1]], true];
};
start("watch", 0);
requestAnimationFrame(frame);
