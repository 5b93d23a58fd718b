"""The demo's story, minute by minute. What comes before minute 0 is already there when it opens."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path

from reviewtop.demo.ccb import CcbChain, CcbProject, review_request
from reviewtop.demo.claude import ClaudeWriter
from reviewtop.demo.harness import STATE, RepositoryWriter, SpecWriter

Scene = tuple[float, Callable[[datetime], object]]

MAIN_RUN = "auth-refresh"
_REVIEWER, _EXECUTOR = "External-Reviewer", "Spec-Executor"
_AUTH_TASKS = {
    "1.1": "Read token settings from the config",
    "1.2": "Add the refresh_tokens table",
    "1.3": "Issue a refresh token at login",
    "2.1": "Add the /token/refresh endpoint",
    "2.2": "Revoke tokens at logout",
    "2.3": "Rotate refresh tokens",
    "2.4": "Detect a reused token",
    "3.1": "Document the token lifecycle",
    "V1": "[VERIFY] Full suite and lint",
}


_REFRESH = """from datetime import datetime


def rotate(store, token):
    if token.expires_at < datetime.now():
        raise Expired(token.id)
    store.revoke(token)
    return store.issue(token.user)
"""
_SEARCH_TASKS = {
    "1.1": "Tokenise product names",
    "1.2": "Fold accents and case",
    "1.3": "Build the index",
    "2.1": "Add the search route",
    "2.2": "Page the results",
    "2.3": "Rank by recency",
    "2.4": "Highlight the matches",
    "3.1": "Reindex when a product changes",
    "3.2": "Test against a real database",
    "3.3": "Document the query syntax",
    "V1": "[VERIFY] Full suite and lint",
}


def scenes(root: Path, ccb: CcbProject, session: ClaudeWriter) -> list[Scene]:
    stories = (*_auth_refresh(root), *_checkout_docs(root), *_search_index(root, session), *_chains(ccb))
    return sorted(stories, key=lambda scene: scene[0])


def second_project(root: Path) -> Path:
    return root.with_name("catalogue")


def _auth_refresh(root: Path) -> list[Scene]:
    """Progress, then a failing task that heartbeats shield, then silence, three rounds and a DEADLOCK."""
    spec, repository = SpecWriter(root / "specs" / MAIN_RUN, _AUTH_TASKS), RepositoryWriter(root)
    spec.phases = {"1.1": "Phase 1: Issue", "2.1": "Phase 2: Refresh", "3.1": "Phase 3: Finish"}

    def begin(at: datetime) -> None:
        (root / "specs/.current-spec").write_text(MAIN_RUN + "\n")
        spec.begin(at)
        repository.commit(at, "Plan token refresh", {".gitignore": ".ccb/\n*.draft\n"})
        repository.switch("feat/auth-refresh")

    def finish(task: str, module: str, lines: int, at: datetime) -> None:
        spec.check(at, task)
        spec.say(at, _EXECUTOR, _REVIEWER, task, "OVER", f"{_AUTH_TASKS[task]}: done, and the tests pass.")
        repository.commit(
            at,
            _AUTH_TASKS[task],
            {f"src/auth/{module}.py": _REFRESH if module == "refresh" else "pass\n" * lines},
        )

    def beat(task: str, reason: str, name: str = "ALIVE") -> Callable[[datetime], None]:
        return partial(spec.heartbeat, task=task, reason=reason, name=name)

    def passed(task: str) -> Callable[[datetime], None]:
        return partial(spec.review, task=task, status="PASS", evidence="The Verify command exits 0.")

    def deadlock(at: datetime) -> None:
        reason = "three rounds with no answer from the executor"
        spec.signal(at, "DEADLOCK", "2.3", reason, to="human")
        spec.say(at, _REVIEWER, "Human", "2.3", "DEADLOCK", f"The expiry test still fails after {reason}.")

    no_index = partial(
        spec.review,
        task="1.2",
        status="FAIL",
        criterion_failed="token_hash has no index",
        fix_hint="Add a unique index.",
    )
    expiry_fails = partial(
        spec.review,
        task="2.3",
        status="FAIL",
        criterion_failed="the expiry test fails",
        evidence="test_old_token_expires: expected 401, got 200",
        fix_hint="Freeze the clock in the test, and compare in UTC.",
    )
    return [
        (-44, begin),
        (-42, beat("1.1", "step 1/2: reading design.md")),
        (-36, partial(finish, "1.1", "settings", 24)),
        (-35, beat("1.2", "step 1/3: writing the migration")),
        (-34, passed("1.1")),
        (-31, no_index),
        (-29, beat("1.2", "step 3/3: adding the index")),
        (-27, partial(finish, "1.2", "tables", 61)),
        (-26, partial(spec.learn, learning="The token store is not atomic: wrap writes in a transaction.")),
        (-25, passed("1.2")),
        (-22, beat("1.3", "step 2/3: signing the token")),
        (-17, partial(finish, "1.3", "login", 88)),
        (-16, passed("1.3")),
        (-14, beat("2.1", "step 1/4: reading the router", "STILL")),
        (-9, beat("2.1", "step 3/4: running the tests")),
        (-7, partial(finish, "2.1", "refresh", 132)),
        (-4, passed("2.1")),
        (-1, beat("2.2", "step 3/4: running the tests")),
        (2.5, partial(finish, "2.2", "logout", 47)),
        (3.5, passed("2.2")),
        (4, beat("2.3", "step 1/5: writing the rotation")),
        (6, beat("2.3", "step 2/5: running the tests")),
        (7, expiry_fails),
        (
            7.2,
            partial(
                spec.say,
                writer=_REVIEWER,
                addressee=_EXECUTOR,
                task="2.3",
                signal="INTENT-FAIL",
                text="An old token still works after rotation.",
            ),
        ),
        (
            7.7,
            partial(
                repository.commit,
                subject="Compare expiry times in UTC (task 2.3)",
                files={
                    "src/auth/refresh.py": _REFRESH.replace("now()", "now(UTC)").replace(
                        "import datetime", "import UTC, datetime"
                    )
                },
            ),
        ),
        (
            7.8,
            partial(
                spec.say,
                writer=_EXECUTOR,
                addressee=_REVIEWER,
                task="2.3",
                signal="OVER",
                text="The check depended on the time zone. It now compares in UTC.",
            ),
        ),
        (8, beat("2.3", "step 3/5: reading design.md", "STILL")),
        (12, expiry_fails),
        (20, expiry_fails),
        (23.5, expiry_fails),
        (27, expiry_fails),
        (29.5, deadlock),
    ]


def _checkout_docs(root: Path) -> list[Scene]:
    docs = SpecWriter(root / "specs/checkout-docs", {"1.1": "Describe the cart", "1.2": "Describe payment"})
    return [(-95, lambda at: docs.check(at, *docs.tasks))]


def _search_index(root: Path, session: ClaudeWriter) -> list[Scene]:
    """The common run, with no heartbeats or reviewer. It stops on a permission prompt, and ends in doubt."""
    project = second_project(root)
    spec, repository = SpecWriter(project / "specs/search-index", _SEARCH_TASKS), RepositoryWriter(project)
    spec.reviewed = False
    spec.phases = {"1.1": "Phase 1: Index", "2.1": "Phase 2: Query", "3.1": "Phase 3: Finish"}
    spec.done_when["3.2"] = "all 13 tests pass against Postgres"

    def begin(at: datetime) -> None:
        (project / "specs/.current-spec").write_text("search-index\n")
        spec.begin(at)
        repository.commit(at, "Plan the search index", {".gitignore": "*.draft\n"})
        repository.switch("feat/search")
        session.command(at, "ralph-specum:implement", "search-index")

    def finish(task: str, at: datetime) -> None:
        if task == "3.2":
            spec.done_when[task] = "9 tests pass, 4 fail without the database"
        spec.check(at, task)
        repository.commit(at, _SEARCH_TASKS[task], {f"src/search/part_{task}.py": "pass\n" * 40})
        session.call(at, "Bash", command="pytest -q")

    ticks = {
        -38: "1.1",
        -34: "1.2",
        -25: "1.3",
        -20: "2.1",
        -15: "2.2",
        -6: "2.3",
        2: "2.4",
        9: "3.1",
        52: "3.2",
        58: "3.3",
    }
    return [
        (-42, begin),
        *((minute, partial(finish, task)) for minute, task in ticks.items()),
        (14, partial(session.ask_permission, tool="Bash", command="docker compose up -d")),
        (46, partial(session.call, tool="Edit")),
        (63, lambda at: spec.check(at, "V1")),
        (64, lambda at: (spec.folder / STATE).unlink()),
    ]


def _chains(ccb: CcbProject) -> list[Scene]:
    """One chain goes rework, rework, pass. The other claims done without a pass."""
    loop = ccb.loop("invoices", "round-invoice-totals", max_rework_rounds=2)
    chains: dict[str, CcbChain] = {}

    def start(node: str, goal: str, at: datetime) -> None:
        chains[node] = loop.start(at, node, goal)

    def ask(node: str, tests: int, at: datetime) -> None:
        results = [f"pytest -q tests/invoices: {tests} passed"]
        chains[node].ask(
            at, review_request(node, verification_results=results, changed_paths=["src/totals.py"])
        )

    def rework(node: str, finding: str, at: datetime) -> None:
        chains[node].review(at, f"status: rework_required\n- {finding}")

    return [
        (-8, partial(start, "totals", "Round invoice totals half to even.")),
        (-7, partial(start, "currency", "Show the currency on every invoice line.")),
        (-3, partial(ask, "totals", 11)),
        (1, partial(rework, "totals", "Each line is rounded before summing; round the sum.")),
        (5, partial(ask, "totals", 12)),
        (9, partial(rework, "totals", "Credit notes still round away from zero.")),
        (13, partial(ask, "totals", 14)),
        (17, lambda at: chains["totals"].review(at, "status: pass\nBoth cases are fixed and tested.")),
        (18, lambda at: chains["totals"].finish(at)),
        (19, lambda at: loop.rule(at, chains["totals"])),
        (6, partial(ask, "currency", 9)),
        (15, partial(rework, "currency", "Yen amounts show two decimals.")),
        (32, lambda at: chains["currency"].finish(at)),
        (33, lambda at: loop.rule(at, chains["currency"], "review_chain_final_rework_required")),
    ]
