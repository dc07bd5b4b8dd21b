"""Where every fit starts: round numbers of the right sign and order. The shipped model plays no part."""

from screening.similarity.model import (
    Caution,
    Ceiling,
    Curve,
    Edits,
    Listener,
    Model,
    Performance,
    ScanWeights,
    Singing,
    Terms,
    Weights,
)

LINE = Curve((5.0, 35.0), (0.0, 20.0), (1.0, 0.5))
FREE = Singing(
    *(0.3, 0.6, 1.0, 0.5, -3.0),
    *(0.3, 0.5, 4.0, 0.0, -2.0),
    *(1.0, -0.5),
    *(-1.5, -0.6, 0.6),
    *(-2.0, -0.6, 0.5),
    *(0.4, 0.4, 0.5, 2.5, 2.0),
)
STEADY = {
    "pitch": 0.6,
    "pitch_slope": 1.5,
    "key_follows": 0.2,
    "time": 0.8,
    "time_slope": 9.0,
    "time_slope_long": 0.5,
    "tempo_follows": 0.2,
}
START = Model(
    version=0,
    listener=Listener(0.98, 0.9, 0.1),
    edits=Edits(-0.2, -3.0, -4.0, -3.0, 0.5, 10.0),
    weights=Weights(0.3, 0.8, 0.5, -2.2, 0.2, -0.3, 0.6, 0.6, -0.5, 0.4, -1.5, 0.2, 0.3, -0.1, 0.2, -2.3, -3.0, 5.0),
    scan=ScanWeights(1.0, 1.0, 0.0, -2.5, 0.5, -0.5, 0.5, 1.0, -0.5, 0.25),
    terms=Terms(1.0, 1.5, 0.3, 0.5, 80.0),
    strict_curve=LINE,
    loose_curve=Curve((25.0, 100.0), (0.0, 22.0), (0.3, 0.3)),
    ceiling=Ceiling(0.5, 4.0, 0.2, 0.15, 0.3, 3.0, 1.0, 1.5, 0.0),
    strict_caution=Caution(0.0, 10.0, 1.0, 0.1, 1.0, 2.0),
    loose_caution=Caution(0.0, 10.0, 1.0, 0.1, 1.0, 0.0),
    performance=Performance(-0.5, -1.5, 0.9, -4.5, 0.7, -0.5, -3.0, -4.5, 0.8, -0.5, -1.5, 0.8, -1.5, 0.3, -2.5),
    performed_curve=LINE,
    singing=FREE,
    produced=FREE._replace(**STEADY, added=-1.25, lost=-1.25, repeats=0.3, reach=3.0),
    produced_curve=LINE,
    rough_produced_curve=LINE,
    sung_curve=LINE,
    rough_sung_curve=LINE,
    sung_caution=Caution(3.5, 5.0, 1.0, 0.02, 0.0, 0.0),
)
