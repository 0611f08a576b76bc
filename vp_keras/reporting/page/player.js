"use strict";

const MILLISECONDS_PER_STEP = 220;
const urls = JSON.parse(document.getElementById("pictures").textContent);
const images = new Map();

// A film is decoded only once something that shows it is in view.
function film(number) {
  if (!images.has(number)) {
    const image = new Image();
    images.set(number, new Promise((resolve) => (image.onload = () => resolve(image))));
    image.src = urls[number];
  }
  return images.get(number);
}

async function draw(canvas, source, step) {
  const image = await film(source.dataset.picture);
  const height = image.height / source.dataset.count;
  const top = height * (step - source.dataset.first);
  const pen = canvas.getContext("2d");
  pen.imageSmoothingEnabled = false;
  pen.drawImage(image, 0, top, image.width, height, 0, 0, canvas.width, canvas.height);
}

function setUp(stage) {
  const slider = stage.querySelector("input");
  const play = stage.querySelector(".play");
  const groups = [...stage.querySelectorAll(".group")];
  const tabs = [...stage.querySelectorAll(".tab")];
  let timer = null;

  function show() {
    for (const group of groups.filter((each) => !each.hidden)) {
      const steps = JSON.parse(group.dataset.steps);
      const step = Math.min(slider ? slider.valueAsNumber : 0, steps.length - 1);
      const canvases = group.querySelectorAll("canvas");
      group.querySelector("output").textContent = steps[step];
      for (const canvas of canvases) {
        const waiting = step < canvas.dataset.first;
        canvas.classList.toggle("waiting", waiting);
        draw(canvas, waiting ? canvases[0] : canvas, step);
      }
    }
  }

  function advance() {
    slider.value = (slider.valueAsNumber + 1) % (Number(slider.max) + 1);
    show();
  }

  function setPlaying(playing) {
    clearInterval(timer);
    timer = playing ? setInterval(advance, MILLISECONDS_PER_STEP) : null;
    play.textContent = playing ? "Pause" : "Play";
    play.setAttribute("aria-pressed", playing);
  }

  play?.addEventListener("click", () => setPlaying(timer === null));
  slider?.addEventListener("input", () => {
    setPlaying(false);
    show();
  });
  for (const tab of tabs) {
    tab.addEventListener("click", () => {
      tabs.forEach((each, number) => {
        each.setAttribute("aria-pressed", each === tab);
        groups[number].hidden = each !== tab;
      });
      show();
    });
  }
  const card = stage.closest("details");
  card?.addEventListener("toggle", () => (card.open ? show() : play && setPlaying(false)));
  if (!card || card.open) show();
}

document.querySelectorAll(".stage").forEach(setUp);

const kept = new Set();

function follow(pointed) {
  for (const each of document.querySelectorAll(".line, .key .name")) {
    const chosen = kept.has(each.dataset.series) || each.dataset.series === pointed;
    each.classList.toggle("dim", !chosen && Boolean(kept.size || pointed));
  }
}

for (const each of document.querySelectorAll(".line, .key .name")) {
  const series = each.dataset.series;
  each.addEventListener("pointerenter", () => follow(series));
  each.addEventListener("pointerleave", () => follow());
  each.addEventListener("click", () => {
    if (!kept.delete(series)) kept.add(series);
    follow();
  });
}
