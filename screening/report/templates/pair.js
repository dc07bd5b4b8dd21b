// Two timbres, and a little to either side when they play together, so that the ear can follow each.
const VOICES = { query: { wave: "triangle", level: 0.3, pan: -0.6 }, work: { wave: "square", level: 0.06, pan: 0.6 } };
const LEAD_SECONDS = 0.1;
let audio;
let playing;

function sound(output, voice, pitch, start, length) {
  const tone = new OscillatorNode(audio, { type: voice.wave, frequency: 440 * 2 ** ((pitch - 69) / 12) });
  const envelope = new GainNode(audio, { gain: 0 });
  envelope.gain.setTargetAtTime(voice.level, start, 0.005);
  envelope.gain.setTargetAtTime(voice.level * 0.6, start + length * 0.2, 0.3);
  envelope.gain.setTargetAtTime(0, start + length * 0.85, length * 0.03);
  tone.connect(envelope).connect(output);
  tone.start(start);
  tone.stop(start + length);
  return tone;
}

function play(button) {
  audio ??= new AudioContext();
  audio.resume();
  const passage = button.closest(".passage");
  const schedule = JSON.parse(passage.dataset.notes);
  const sides = button.dataset.play.split(" ");
  const origin = audio.currentTime + LEAD_SECONDS - Math.min(...sides.map((side) => schedule[side][0][2]));
  const notes = sides.flatMap((side) => {
    const output = new StereoPannerNode(audio, { pan: sides.length > 1 ? VOICES[side].pan : 0 });
    output.connect(audio.destination);
    return schedule[side].map(([index, pitch, start, length]) => ({
      tone: sound(output, VOICES[side], pitch, origin + start, length),
      heads: passage.querySelectorAll(`.${side}-${index}`),
      start: origin + start,
      end: origin + start + length,
    }));
  });
  playing = { button, notes, timer: setInterval(follow, 30) };
  button.ariaPressed = true;
}

function highlight(now) {
  for (const { heads, start, end } of playing.notes) {
    for (const head of heads) head.classList.toggle("sounding", start <= now && now < end);
  }
}

function follow() {
  highlight(audio.currentTime);
  if (playing.notes.every(({ end }) => end < audio.currentTime)) silence();
}

function silence() {
  if (!playing) return;
  highlight(Infinity);
  clearInterval(playing.timer);
  for (const { tone } of playing.notes) tone.stop();
  playing.button.ariaPressed = false;
  playing = undefined;
}

for (const button of document.querySelectorAll("[data-play]")) {
  button.addEventListener("click", () => {
    const again = playing?.button === button;
    silence();
    if (!again) play(button);
  });
}

function isTyping(event) {
  const field = event.target.matches("textarea, select, input:not([type=radio], [type=checkbox], [type=file])");
  return field || event.ctrlKey || event.metaKey || event.altKey;
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") silence();
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find((one) => one.ariaKeyShortcuts === event.key);
  if (!target || isTyping(event)) return;
  event.preventDefault();
  target.click();
  if (target.matches("input, textarea")) target.focus();
});
