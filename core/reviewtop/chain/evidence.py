"""One project's CCB state as a value, with its chains joined and audited once."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from reviewtop.chain.model import Chain
from reviewtop.chain.rules.audit import audit
from reviewtop.chain.rules.daemon import Lease
from reviewtop.chain.rules.join import join_chains
from reviewtop.chain.rules.logs import Logs
from reviewtop.model.verdict import Finding


class ChainRecords(Struct, frozen=True):
    """`blind_spot` is the problem, if any, that hides a log without which no chain can be judged."""

    project: Path
    logs: Logs = Logs()
    chains: tuple[Chain, ...] = ()
    lease: Lease | None = None
    problems: tuple[Finding, ...] = ()
    blind_spot: Finding | None = None


def with_logs(records: ChainRecords, logs: Logs) -> ChainRecords:
    chains = join_chains(logs)
    # With the hops or replies out of sight, an obedient coder would look guilty.
    if records.blind_spot is None:
        chains = [replace(chain, violations=audit(chain)) for chain in chains]
    return replace(records, logs=logs, chains=tuple(chains))
