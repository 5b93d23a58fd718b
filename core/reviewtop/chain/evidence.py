"""Everything that the rules know of one project's chains."""

from pathlib import Path

from msgspec import Struct

from reviewtop.chain.model import Chain
from reviewtop.chain.parse.lease import Lease
from reviewtop.chain.parse.logs import Logs
from reviewtop.model.verdict import Finding


class ChainEvidence(Struct, frozen=True):
    """`blind_spot` is the problem, if any, that hides a log without which no chain can be judged."""

    project: Path
    logs: Logs = Logs()
    chains: tuple[Chain, ...] = ()
    lease: Lease | None = None
    problems: tuple[Finding, ...] = ()
    blind_spot: Finding | None = None
