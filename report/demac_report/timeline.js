// Draws a track for each core. A task narrower than a pixel is drawn as one, unless that pixel is taken.
"use strict";
const run = JSON.parse(document.getElementById("tasks").textContent);
const canvas = document.getElementById("timeline");
const pointed = document.getElementById("pointed");
const LEFT = Math.max(60, ...run.names.map((name) => 7 * name.length + 8));
const [TRACK, AXIS] = [run.cores > 16 ? 12 : 28, 22];
const whole = Math.max(1, run.duration);
let [first, length] = [0, whole];

const scale = () => (canvas.clientWidth - LEFT) / length;
const timeAt = (event) => first + (event.offsetX - LEFT) / scale();

function timeText(nanoseconds, digits = 3) {
  if (run.cycle) return `${Math.round(nanoseconds / run.cycle).toLocaleString("en")} cycles`;
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]].find((each) => nanoseconds >= each[1]) ?? ["ns", 1];
  return `${Number((nanoseconds / size).toPrecision(digits))} ${unit}`;
}

function drawAxis(pen, width) {
  const tick = run.cycle ?? 1;
  const power = tick * 10 ** Math.max(0, Math.floor(Math.log10(120 / scale() / tick)));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * scale() >= 110);
  for (let time = Math.ceil(first / step) * step; time < first + length; time += step) {
    const x = LEFT + (time - first) * scale();
    pen.fillRect(x, AXIS - 5, 1, 5);
    if (x < width - 70) pen.fillText(timeText(time, 10), x + 3, AXIS / 2);
  }
}

function draw() {
  const [width, height] = [canvas.clientWidth, AXIS + run.cores * TRACK];
  canvas.style.height = `${height}px`;
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle", fillStyle: "#666" });
  drawAxis(pen, width);
  for (let core = 0; core < run.cores; core++) pen.fillText(run.names[core], 0, AXIS + (core + 0.5) * TRACK);

  const [drawnTo, pixels] = [new Array(run.cores).fill(LEFT), scale()];
  run.core.forEach((core, index) => {
    const left = Math.max(LEFT, LEFT + (run.start[index] - first) * pixels);
    const right = Math.min(width, LEFT + (run.end[index] - first) * pixels);
    if (right < drawnTo[core] || left > width) return;
    const [name, colour] = run.kinds[run.task[index]];
    drawnTo[core] = Math.max(right, left + 1);
    pen.fillStyle = colour;
    pen.fillRect(left, AXIS + core * TRACK + 1, drawnTo[core] - left, TRACK - 2);
    pen.fillStyle = "#fff";
    if (right - left > 7 * name.length + 8) pen.fillText(name, left + 4, AXIS + (core + 0.5) * TRACK);
  });
}

function show(from, span) {
  length = Math.min(whole, Math.max(50, span));
  first = Math.min(whole - length, Math.max(0, from));
  draw();
}

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const [time, span] = [timeAt(event), Math.max(50, length * (event.deltaY < 0 ? 0.7 : 1 / 0.7))];
  show(time - ((time - first) * span) / length, span);
});
canvas.addEventListener("dblclick", () => show(0, whole));
canvas.addEventListener("pointermove", (event) => {
  if (event.buttons) return show(first - event.movementX / scale(), length);
  const [time, core] = [timeAt(event), Math.floor((event.offsetY - AXIS) / TRACK)];
  const index = run.core.findIndex((each, at) => each === core && run.end[at] >= time);
  if (index < 0 || run.start[index] > time + 1 / scale()) return;
  const [start, end] = [run.start[index], run.end[index]];
  pointed.textContent = `${run.kinds[run.task[index]][0]}: ${timeText(end - start)} from ${timeText(start, 10)}`;
});
new ResizeObserver(draw).observe(canvas.parentElement);
draw();
