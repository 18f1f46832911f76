from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from cockpit.journal.tally import BASELINE, close_round, count, open_round, with_round_for
from cockpit.model.action import Action, Verb
from cockpit.model.history import Write
from cockpit.model.probing import Outcome, Result, Round, Tally, VantagePoint

EMPTY = Tally(VantagePoint("here", ""), 20, 0, rounds=(Round(BASELINE, 0),))
results = st.builds(
    Result,
    st.integers(0, 120).map(lambda half: half / 2),
    st.sampled_from([Outcome.OK, "refused", "timeout", Outcome.CLIENT_FAULT]),
    retrying=st.booleans(),
)


def write(at):
    return Write(at, Action(), "restart", "")


@given(st.lists(st.lists(results, max_size=10), max_size=6))
def test_totals_rounds_and_bursts_do_not_depend_on_the_order_of_arrival(batches):
    tally = close_round(open_round(open_round(EMPTY, write(10)), write(20)), 30)
    for batch in batches:
        tally = count(tally, batch)
    every = [result for batch in batches for result in batch]
    plain = [r for r in every if not r.retrying and r.outcome != Outcome.CLIENT_FAULT]
    assert tally.plain.outcomes == Counter(result.outcome for result in plain)
    assert tally.plain.requests + tally.retrying.requests + sum(tally.faults.values()) == len(every)
    first, second = (sum(start <= result.sent < start + 10 for result in plain) for start in (10, 20))
    assert [item.plain.requests for item in tally.rounds] == [len(plain) - first - second, first, second]
    clusters = []
    for sent in sorted(result.sent for result in plain if result.outcome != Outcome.OK):
        if not clusters or sent - clusters[-1][-1] > 2:
            clusters.append([])
        clusters[-1].append(sent)
    assert [(b.start, b.end, b.counts.lost) for b in tally.bursts] == [
        (c[0], c[-1], len(c)) for c in clusters
    ]


def test_a_stop_in_the_second_that_ended_a_round_leaves_no_loss_in_the_baseline():
    tally = close_round(open_round(EMPTY, write(5)), 10.2)
    tally = count(tally, [Result(sent, "timeout") for sent in (10.5, 10.9, 11.3)])
    tally = with_round_for(tally, Write(10.5, Action(Verb.STOP_NODE, node="w"), "stopped", ""))
    assert [item.plain.lost for item in tally.rounds] == [0, 0, 3]


def test_a_long_run_keeps_its_totals_in_bounded_room():
    tally = EMPTY
    for step in range(1000):
        tally = count(open_round(tally, write(step * 3)), [Result(step * 3, "reset")])
    assert tally.plain.lost == 1000
    assert max(len(tally.seconds), len(tally.bursts), len(tally.rounds)) <= 300
