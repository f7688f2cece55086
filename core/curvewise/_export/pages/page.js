const slides = [...document.querySelectorAll(".slide")];
const modes = document.body.classList;
const hasReport = document.querySelector("main") !== null;
let current = 0;

function show(wanted) {
  current = Math.max(0, Math.min(slides.length - 1, wanted));
  slides.forEach((slide, at) => slide.classList.toggle("current", at === current));
  modes.add("presenting");
  modes.remove("blank");
  remember(`#slide-${current + 1}`);
}

function leave() {
  modes.remove("presenting", "blank");
  remember("#");
}

// The address holds the slide, so that a reload returns to it. A page inside a frame has no address of its own.
function remember(hash) {
  if (window.self === window.top && location.protocol !== "about:") location.replace(hash);
}

function follow() {
  const slide = /^#slide-(\d+)$/.exec(location.hash);
  if (slide) show(slide[1] - 1);
  else if (hasReport) modes.remove("presenting");
}

function fillScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else if (document.fullscreenEnabled) document.documentElement.requestFullscreen();
}

const next = () => show(current + 1);
const back = () => show(current - 1);
const blank = () => modes.toggle("blank");
// A clicker sends Page Down and Page Up, and B or a full stop to blank the screen.
const actions = new Map(Object.entries({
  ArrowRight: next, ArrowDown: next, PageDown: next, " ": next, Enter: next,
  ArrowLeft: back, ArrowUp: back, PageUp: back, Backspace: back,
  Home: () => show(0), End: () => show(slides.length),
  b: blank, ".": blank, f: fillScreen, Escape: () => hasReport && leave(),
}));

addEventListener("keydown", (event) => {
  const action = actions.get(event.key);
  if (!action || !modes.contains("presenting") || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
document.getElementById("deck").addEventListener("click", (event) => (event.clientX < innerWidth / 4 ? back : next)());
document.getElementById("present")?.addEventListener("click", () => show(current));
addEventListener("hashchange", follow);

const fit = () => document.body.style.setProperty("--zoom", Math.min(innerWidth / 1280, innerHeight / 720));
addEventListener("resize", fit);
fit();
follow();
if (!hasReport) window.focus();

const { specs, datasets } = JSON.parse(document.getElementById("charts").textContent);
const holders = [...document.querySelectorAll(".chart")];
const inView = (holder) => holder.offsetParent !== null;
for (const holder of [...holders.filter(inView), ...holders.filter((each) => !inView(each))]) {
  const spec = specs[holder.dataset.chart];
  for (const name in spec.datasets) spec.datasets[name] = structuredClone(datasets[spec.datasets[name]]);
  try {
    // With `ast`, Vega interprets its expressions, which the page's policy would not let it compile.
    await vegaEmbed(holder, spec, { actions: false, ast: true, renderer: "svg", defaultStyle: false });
  } catch (error) {
    holder.textContent = `This chart could not be drawn: ${error.message}`;
  }
  await new Promise((resume) => setTimeout(resume));
}
document.body.dataset.drawn = "all";
