"""The rows of the two arrays that describe a window's notes. Each has a column for every note."""

PITCH_ROW, TIME_ROW, RHYTHM_ROW = range(3)
"""The rows of `Contours.notes`. Catalogs store them in this order."""
OF_PITCH, OF_RHYTHM = range(2)
"""The rows of a window's bits, and of the counts and chances that the bits are worked out from."""
