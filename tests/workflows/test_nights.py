from tests.benchmarks.nights import outcome


def test_among_careless_senders_and_kills_nothing_is_lost_and_nothing_changes_unasked():
    found = outcome(25, seed=1)
    assert found["faults"] == []
    assert min(found[name] for name in ("pieces", "copies", "changes", "answers", "cases", "kills")) > 0
