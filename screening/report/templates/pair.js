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

// A stretch of a recording, as loud as the notes that may play beside it.
function clip(output, buffer, start) {
  const peak = buffer.getChannelData(0).reduce((most, sample) => Math.max(most, Math.abs(sample)), 0.01);
  const tone = new AudioBufferSourceNode(audio, { buffer });
  tone.connect(new GainNode(audio, { gain: 0.6 / peak })).connect(output);
  tone.start(start);
  return { tone, heads: [], start, end: start + buffer.duration };
}

async function play(button) {
  audio ??= new AudioContext();
  audio.resume();
  const passage = button.closest(".passage");
  const schedule = JSON.parse(passage.dataset.notes);
  const clips = JSON.parse(passage.dataset.clips ?? "{}");
  const sides = button.dataset.play.split(" ");
  // Two recordings do not keep time with each other, so together only the one that is drawn plays as it was recorded.
  const recorded = sides.find((side) => side in clips && (sides.length === 1 || side === passage.dataset.sung));
  const turn = (playing = { button, notes: [] });
  button.ariaPressed = true;
  const mp3 = recorded && Uint8Array.from(atob(clips[recorded][1]), (letter) => letter.charCodeAt(0));
  const buffer = mp3 && (await audio.decodeAudioData(mp3.buffer));
  if (playing !== turn) return;
  const first = recorded ? clips[recorded][0] : Math.min(...sides.map((side) => schedule[side][0][2]));
  const origin = audio.currentTime + LEAD_SECONDS - first;
  // The drawn notes light up with the recording, even if they are silent.
  const followed = recorded && recorded === passage.dataset.sung ? Object.keys(schedule) : sides;
  turn.notes = followed.flatMap((side) => {
    const output = new StereoPannerNode(audio, { pan: sides.length > 1 ? VOICES[side].pan : 0 });
    output.connect(audio.destination);
    if (side === recorded) return clip(output, buffer, origin + first);
    return schedule[side].map(([index, pitch, start, length]) => ({
      tone: sides.includes(side) ? sound(output, VOICES[side], pitch, origin + start, length) : undefined,
      heads: passage.querySelectorAll(`.${side}-${index}`),
      start: origin + start,
      end: origin + start + length,
    }));
  });
  turn.timer = setInterval(follow, 30);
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
  for (const { tone } of playing.notes) tone?.stop();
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
