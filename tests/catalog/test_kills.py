from tests.benchmarks.kills import outcomes


def test_killing_a_writer_at_any_moment_loses_and_doubles_nothing():
    assert outcomes(12) == [[command, []] for command in ("add", "compact", "nightly")] * 4
