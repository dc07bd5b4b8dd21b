"""Files to melodic lines: MIDI, scores, melody tables and metadata."""
