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

START = Model(
    version=0,
    listener=Listener(0.98, 0.9, 0.1),
    edits=Edits(-0.2, -3.0, -4.0, -3.0, 0.5, 10.0),
    weights=Weights(0.3, 0.8, 0.5, -2.2, 0.2, -0.3, 0.6, 0.6, -0.5, 0.4, -1.5, 0.2, 0.3, -0.1, 0.2, -2.3, -3.0, 5.0),
    scan=ScanWeights(1.0, 1.0, 0.0, -2.5, 0.5, -0.5, 0.5, 1.0, -0.5, 0.25),
    terms=Terms(1.0, 1.5, 0.3, 0.5, 80.0),
    strict_curve=Curve((5.0, 35.0), (0.0, 20.0), (1.0, 0.5)),
    loose_curve=Curve((25.0, 100.0), (0.0, 22.0), (0.3, 0.3)),
    ceiling=Ceiling(0.5, 4.0, 0.2, 0.15, 0.3, 3.0, 1.0, 1.5, 0.0),
    strict_caution=Caution(0.0, 10.0, 1.0, 0.1, 1.0, 2.0),
    loose_caution=Caution(0.0, 10.0, 1.0, 0.1, 1.0, 0.0),
    performance=Performance(-0.5, -1.5, 0.9, -4.5, 0.7, -0.5, -3.0, -4.5, 0.8, -0.5, -1.5, 0.8, -1.5, 0.3, -2.5),
    performed_curve=Curve((5.0, 35.0), (0.0, 20.0), (1.0, 0.5)),
    singing=Singing(
        *(0.3, 0.6, 1.0, 0.2, -2.0),
        *(0.3, 0.5, 4.0, -2.0),
        *(0.8, -0.4),
        *(-1.5, -0.6, 0.6),
        *(-2.0, -0.6, 0.5),
        *(0.4, 0.35, 0.5, 2.0),
    ),
    sung_curve=Curve((5.0, 35.0), (0.0, 20.0), (1.0, 0.5)),
    rough_sung_curve=Curve((5.0, 35.0), (0.0, 20.0), (1.0, 0.5)),
    sung_caution=Caution(3.5, 40.0, 1.0, 0.02, 0.0, 0.0),
)
