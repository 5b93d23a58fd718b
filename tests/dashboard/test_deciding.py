"""The dispute, a commit's patch and the digest, through the real app."""

from tests.scenario import Scenario, git
from tests.stage import drives, in_the_demo, play, shows, watching


@drives
async def test_from_a_dispute_to_its_patch_and_on_to_a_release(tmp_path):
    async with in_the_demo(tmp_path, 31) as pilot:
        await shows(pilot, "v", "Done when", "fix: Freeze the clock", "Your move")
        await shows(pilot, "j j j j", "It now compares in UTC")
        await shows(pilot, "k", "if token.expires_at < datetime.now(UTC):")
        await shows(pilot, "enter", "+     if token.expires_at < datetime.now(UTC):", "2 of")
        await shows(pilot, "up", "The commit's message")
        await shows(pilot, "escape s enter", "Release auth-refresh?", "Reset the rounds of task 2.3")
        await shows(pilot, "escape escape 2 enter up enter", "Task 2.2 Revoke tokens at logout: passed")
        await shows(pilot, "down t", "REPLAY")


@drives
async def test_a_task_disputed_only_in_chat_is_listed_and_opens(scenario):
    scenario.review(1, "PASS")
    scenario.say(2, "DEADLOCK", task="1.2", text="We cannot agree on the key.")
    async with watching(scenario, 3) as pilot:
        await shows(pilot, "5 enter", "Task 1.2 Store the items: 1 objection", "We cannot agree on the key.")


@drives
async def test_a_huge_patch_is_capped_and_runs_no_filter(scenario, tmp_path):
    scenario.commit(0)
    scenario.commit(
        1,
        "Do task 1.1",
        {"a b[0].txt": "[/bold] \x1b[2J\n" * 6000, ".gitattributes": "*.txt diff=spy filter=spy\n"},
    )
    for setting in ("diff.spy.textconv", "diff.spy.command", "filter.spy.clean", "filter.spy.smudge"):
        git(scenario.root, "config", setting, f"touch {tmp_path}/ran; cat")
    index = (scenario.root / ".git/index").stat().st_mtime_ns
    async with watching(scenario, 2) as pilot:
        await shows(pilot, "v end enter down", "+ [/bold] \ufffd[2J", "3 of 3")
        await shows(pilot, "tab end", "1,001 more lines: see git show")
    assert ((tmp_path / "ran").exists(), (scenario.root / ".git/index").stat().st_mtime_ns) == (False, index)


@drives
async def test_the_digest_starts_where_i_last_looked(scenario):
    scenario.commit(0)
    scenario.check(1, "1.1")
    scenario.commit(1, "Before I left")
    async with watching(scenario, 2) as pilot:
        await shows(pilot, "r", "Digest: the last 8 hours", "Before I left")
        await play(pilot, "escape")
        scenario.check(200, "1.2")
        scenario.commit(200, "Overnight")
        scenario.minute = 201
        await shows(pilot, "", "Active 1m ago; on task 1.3")  # for a moment, the tick may be a checkout
        await shows(pilot, "r", "Digest: since you last looked", "Finished: 1 task", "Overnight")
        await shows(pilot, "right", "Finished: 2 tasks")
    async with watching(scenario, 210) as pilot:
        await shows(pilot, "r", "Digest: the last work", "Overnight")
        await shows(pilot, "left left", "since you last looked", "Nothing happened in feed")


@drives
async def test_v_takes_the_selected_task_and_the_task_list_can_be_searched(tmp_path):
    async with in_the_demo(tmp_path, 31, size=(80, 24)) as pilot:
        await shows(pilot, "", "Read its dispute (press v), then release it (press s).")
        await shows(pilot, "4", "DEADLOCK raised")
        await shows(pilot, "5 down v", "Task 2.2 Revoke tokens at logout: passed")
        await shows(
            pilot, "escape 2 enter slash t a b l e enter enter", "Task 1.2 Add the refresh_tokens table"
        )
        await shows(
            pilot, "escape slash z z enter enter slash escape enter", "Task 2.3 Rotate refresh tokens"
        )


@drives
async def test_a_search_selects_the_task_whose_id_it_is(tmp_path):
    scenario = Scenario(tmp_path / "shop", tasks={"1.2.1": "A part", "1.20": "Another", "1.2": "The one"})
    async with watching(scenario) as pilot:
        await shows(pilot, "2 enter slash 1 full_stop 2 enter enter", "Task 1.2 The one")
