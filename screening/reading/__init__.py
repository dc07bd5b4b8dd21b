"""Files to melodic lines: MIDI, scores, melody tables and their metadata. Start at `sources`."""
