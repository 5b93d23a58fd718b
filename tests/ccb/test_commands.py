import io
import json

import pytest

from reviewtop.ccb.parse.request import parse_request, paths_outside
from reviewtop.cli.main import main
from reviewtop.demo.ccb import review_request
from tests.ccb.scenario import BLOCKED, NON_CONVERGED, PASS, REWORK

DESCRIPTION = {
    "node": "parser",
    "workgroup": "wg-1",
    "workspace": "tree-1",
    "work_packet_ref": "plans/parser.md",
    "allowed_paths": ["src/"],
    "acceptance_refs": "plans/accept.md",
    "verification_refs": ["plans/checks.md"],
    "verification_results": ["pytest:\n12 passed"],
    "changed_paths": ["src/dates.py"],
}


@pytest.fixture
def call(monkeypatch, capsys):
    def call(command, text, *options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return main(["chain", command, *options]), *capsys.readouterr()

    return call


def test_a_composed_request_passes_its_own_check(call):
    status, text, _ = call("request", json.dumps(DESCRIPTION))
    assert status == 0
    assert "Verification results:\n- pytest: 12 passed\n" in text
    assert "Blockers:\n- none\n" in text
    assert call("request", text) == (0, "The request is complete.\n", "")


@pytest.mark.parametrize(
    ("description", "complaint"),
    [
        (json.dumps(DESCRIPTION | {"node": " "}), "node is missing"),
        (json.dumps(DESCRIPTION | {"node": ["a"]}), "node must be a string"),
        (json.dumps(DESCRIPTION | {"blockers": [3]}), "list of strings"),
        (json.dumps(DESCRIPTION | {"blokers": []}), "blokers is not a request field"),
        (json.dumps(DESCRIPTION | {"changed_paths": ["setup.py"]}), "outside the allowed paths: setup.py"),
        ('{"node": ', "not a JSON object"),
    ],
)
def test_a_bad_description_prints_no_request(call, description, complaint):
    status, out, err = call("request", description)
    assert (status, out) == (1, "")
    assert complaint in err


def test_a_given_request_has_its_gaps_listed(call):
    text = review_request("parser").replace("Workgroup:", "Group:").replace("status: blocked", "")
    status, out, _ = call("request", text, "--json")
    document = json.loads(out)
    assert (status, document["schema"], document["valid"]) == (1, 1, False)
    assert (document["missing_fields"], document["missing_statuses"]) == (["Workgroup"], ["status: blocked"])


@pytest.mark.parametrize(
    ("allowed", "outside"),
    [(["src/**/*.py"], ["docs/a.md"]), (["."], []), (["anything under src"], []), (["docs"], ["src/a.py"])],
)
def test_allowed_paths_may_be_folders_or_globs(allowed, outside):
    text = review_request("parser", allowed_paths=allowed, changed_paths=["src/a.py", "docs/a.md"])
    assert paths_outside(parse_request(text)) == outside


@pytest.mark.parametrize(
    ("text", "hop", "limit", "status", "verdict", "terminal"),
    [
        (PASS, None, None, 0, "pass", "done"),
        ("\ufeffstatus: pass\r\n", None, None, 0, "pass", "done"),
        (REWORK, 9, None, 0, "rework_required", None),
        (REWORK, 1, 1, 0, "rework_required", None),
        (REWORK, 2, 1, 0, "rework_required", "needs_rework"),
        (REWORK, None, 0, 0, "rework_required", "needs_rework"),
        (BLOCKED, None, None, 0, "blocked", "blocked"),
        (NON_CONVERGED, None, None, 0, "non_converged", "needs_rework"),
        ("", None, None, 1, "malformed", "blocked"),
    ],
)
def test_a_reply_gives_its_continuation(call, text, hop, limit, status, verdict, terminal):
    given = {"--hop": hop, "--max-rework-rounds": limit}
    options = [f"{name}={value}" for name, value in given.items() if value is not None]
    exit_status, out, _ = call("reply", text, "--json", *options)
    document = json.loads(out)
    assert (exit_status, document["verdict"], document["terminal"]) == (status, verdict, terminal)


def test_a_malformed_reply_is_quoted_safely(tmp_path, call):
    (tmp_path / "reply").write_text("status: pass\x1b[2J")
    status, out, _ = call("reply", "", str(tmp_path / "reply"), "--hop=3", "--max-rework-rounds=1")
    assert status == 1
    assert "line 1: status: pass\ufffd[2J" in out
    assert "past the rework limit" in out


@pytest.mark.parametrize(
    ("option", "complaint"),
    [(".", "cannot be read"), ("absent", "cannot be read"), ("--hop=0", "count from 1")],
)
def test_bad_usage_is_refused(call, option, complaint):
    status, _, err = call("reply", PASS, option)
    assert status == 2
    assert complaint in err
