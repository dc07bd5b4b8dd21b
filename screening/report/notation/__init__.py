"""From notes to staff notation: a grid of beats, written values, spelling, MEI, and verovio's engraving."""
