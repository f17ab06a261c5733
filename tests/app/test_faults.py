from benchmarks import faults


def test_two_replicas_reach_the_right_checks_through_every_fault(tmp_path):
    outcome = faults.run(tmp_path, pulls=10, seconds=10, kills=1, period=4, seed=1)
    assert (outcome.wrong_at_end, outcome.unfinished_runs) == (0, 0)
    assert (outcome.harmful_passes, outcome.leaks) == (0, 0)
    assert outcome.deliveries[0], "no delivery was lost"
    assert any(status >= 500 for status in outcome.replies)
