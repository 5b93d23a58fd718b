import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from reviewtop.ccb.reader import ChainReader
from reviewtop.ccb.rules.assess import assess_chains
from reviewtop.ccb.rules.past import evidence_at
from tests.ccb.scenario import BLOCKED, PASS, REWORK, Scenario, at, facts, records_in

hops = st.fixed_dictionaries(
    {
        "how": st.sampled_from([{}, {"silence": True}, {"reviewer": "other"}, {"saying": "status: done"}]),
        "retried": st.booleans(),
        "reply": st.sampled_from([PASS, REWORK, BLOCKED, "", "Sure!"]),
        "status": st.sampled_from(["completed", "completed", "failed"]),
        "side_ask": st.booleans(),
    }
)
endings = st.sampled_from(["status: done", "status: blocked", "Finished."])
rulings = st.sampled_from([(), ("review_chain_tree_digest_mismatch",)])


def play(scenario, hops, ending, ruling):
    """Yields after each step."""
    yield
    for hop in hops:
        yield scenario.ask(**hop["how"])
        if hop["retried"]:
            yield scenario.chain.retry(scenario.tick())
        yield scenario.review(hop["reply"], status=hop["status"])
        if hop["side_ask"]:
            yield scenario.side_ask()
    yield scenario.finish(ending)
    if scenario.loop:
        yield scenario.rule(*ruling)
        yield scenario.loop.start(scenario.tick(), "later-node")
        yield scenario.abort("provider_created_authority_commit")


def shown(records, now):
    return [
        (run.id, facts(run), run.verdict.headline, run.ruling and run.ruling.summary)
        for run in assess_chains(records, now)
    ]


@settings(max_examples=40)
@given(st.sampled_from([None, 0, 2]), st.lists(hops, max_size=4), endings, rulings)
def test_replay_shows_what_live_showed(limit, hops, ending, ruling):
    with tempfile.TemporaryDirectory() as folder:
        scenario, reader = Scenario(Path(folder), limit), ChainReader(Path(folder))
        live = {}
        for _ in play(scenario, hops, ending, ruling):
            reader.refresh()
            live[scenario.now] = shown(reader.evidence, scenario.now)
    assert {moment: shown(evidence_at(reader.evidence, moment), moment) for moment in live} == live
    assert shown(evidence_at(reader.evidence, at(-1)), at(-1)) == []


def test_the_lease_speaks_only_for_the_time_since_it_was_written(tmp_path):
    Scenario(tmp_path).ask().ccb.heartbeat(at(100), mounted=False)
    records = records_in(tmp_path)
    states = [assess_chains(evidence_at(records, at(s)), at(s))[0].daemon.state for s in (99, 100)]
    assert states == ["not_recorded", "stopped"]
