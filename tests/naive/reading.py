"""Slow twins of the readers' kernels."""

import io
import math
from collections import defaultdict
from itertools import accumulate, pairwise, product

import mido


def midi_notes(data):
    """Each note outside the drum channel as (onset, pitch, velocity, duration), sorted, as mido sees them.

    The duration is None unless the note is released, and alone on its key from start to end.
    """
    file = mido.MidiFile(file=io.BytesIO(data), clip=True)
    notes = []
    for track in file.tracks:
        tick, held = 0, defaultdict(list)
        for message in track:
            tick += message.time
            if message.type not in ("note_on", "note_off") or message.channel == 9:
                continue
            key = held[message.channel, message.note]
            if message.type == "note_on" and message.velocity:
                key.append({"on": tick, "pitch": message.note, "velocity": message.velocity, "off": None})
                notes.append(key[-1])
                for note in key:
                    note["alone"] = len(key) == 1
            elif key:
                key.pop(0)["off"] = tick
    beat = file.ticks_per_beat
    return [
        (
            n["on"] / beat,
            n["pitch"],
            n["velocity"],
            n["off"] / beat - n["on"] / beat if n["alone"] and n["off"] is not None else None,
        )
        for n in sorted(notes, key=lambda note: (note["on"], note["pitch"], note["velocity"]))
    ]


def midi_controls(data):
    """Each bank, pitch bend and entry for a registered parameter as (track, channel, tick, control, value)."""
    controls, selected, upper = [], defaultdict(lambda: {101: 127, 100: 127}), {}
    for number, track in enumerate(mido.MidiFile(file=io.BytesIO(data), clip=True).tracks):
        for tick, message in zip(accumulate(message.time for message in track), track, strict=True):
            if message.type == "pitchwheel":
                controls.append((number, message.channel, tick, "wheel", message.pitch + 8192))
            if message.type != "control_change":
                continue
            channel, control, value = message.channel, message.control, message.value
            parameter = {(0, 0): "range", (0, 1): "fine", (0, 2): "coarse"}.get(tuple(selected[channel].values()))
            if control in (100, 101):
                selected[channel][control], upper[channel] = value, None
            if control in (98, 99, 121):
                del selected[channel]
            if control == 6:
                upper[channel] = 128 * value
            if control in (0, 121):
                controls.append((number, channel, tick, *(("wheel", 8192) if control else ("bank", value))))
            if control in (6, 38) and parameter and upper[channel] is not None:
                controls.append((number, channel, tick, parameter, upper[channel] + value * (control == 38)))
    return controls


def chain_chances(gain, links, entry):
    """Each note's chance of being in the chain, by listing every chain."""
    weights = {}
    for taken in product((False, True), repeat=len(gain)):
        if chain := tuple(k for k, one in enumerate(taken) if one):
            steps = (links[b][b - a - 1] if b - a <= len(links[b]) else entry for a, b in pairwise(chain))
            weights[chain] = math.exp(entry + sum(gain[k] for k in chain) + sum(steps))
    total = sum(weights.values())
    return [sum(weight for chain, weight in weights.items() if k in chain) / total for k in range(len(gain))]


def top_notes(notes):
    """The (onset, pitch) of the top of each written chord, unless a higher top note outlasts it."""
    kept = []
    for onset in sorted({note[0] for note in notes}):
        for note in (note for note in notes if note[0] == onset):
            covered = kept and kept[-1][1] > note[1] and kept[-1][0] + kept[-1][2] >= onset + note[2]
            if kept and kept[-1][0] == onset:
                kept[-1] = max(kept[-1], note, key=lambda one: one[1])
            elif not covered:
                kept.append(note)
    return [note[:2] for note in kept]


def least_octave_cost(pitches, move):
    """The least sum of intervals, and of `move` for each note that is moved, by trying every octave for every note."""
    return min(octave_cost(pitches, octaves, move) for octaves in product((-1, 0, 1), repeat=len(pitches)))


def octave_cost(pitches, octaves, move):
    moved = [pitch + 12 * octave for pitch, octave in zip(pitches, octaves, strict=True)]
    return sum(abs(b - a) for a, b in pairwise(moved)) + move * sum(map(abs, octaves))


def meeting(notes, one, other):
    """The turns, clashes and longest close streak of two lines. Notes are (onset, line, pitch, duration), in order."""
    turns = clashes = streak = longest = 0
    for (start, before, low, length), (onset, line, high, _) in pairwise(n for n in notes if n[1] in (one, other)):
        if line != before:
            together, rest = onset - start <= 0.07, onset - start - length
            clashes += together or rest < -0.15
            turns += not together and -0.15 <= rest <= 4
            streak = 0 if together or rest > 4 else streak + 1 if abs(high - low) <= 5 else max(streak - 1, 0)
            longest = max(longest, streak)
    return [turns, clashes, longest]


def strand_worth(notes):
    """Of notes as pitch, onset and duration. Minus infinity if they overlap."""
    if any(b[1] - a[1] < max(min(a[2], 2) - 0.15, 0.071) for a, b in pairwise(notes)):
        return -math.inf
    leaps = sum(min(max(abs(a[0] - b[0]) - 4, 0), 14) for a, b in pairwise(notes))
    return sum(4 * min(max(duration, 0.7), 2) for _, _, duration in notes) - leaps


def best_strand(notes):
    ending = []
    for note in notes:
        ending.append(max(([*before, note] for before in ([], *ending)), key=strand_worth))
    return max(map(strand_worth, ending))
