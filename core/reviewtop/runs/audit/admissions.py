"""The phrases in which an agent admits that a task was not, or not wholly, done.

Many are also the words of a feature, as in "deferred revenue" or "viewers cannot run jobs". So each is
matched only where it is said of the work itself.
"""

import re

CAPITALS = (
    r"(?:SKIP(?:PED)?|DEFERRED|N/A|BLOCKED|WAIVED|CANCELL?ED|POSTPONED|DESCOPED|PARTIAL|WON'?T ?(?:DO|FIX)"
    r"|OMITID[OA]|BLOQUEAD[OA])(?![\w-]|, [A-Z]{3}| (?:signal|state|status|marker)| ?[/|] [A-Z])"
)
_CLAUSE = r"(?:^|[(\[;:—–→\n]|[.,!] | - |\b(?:but|so|and) )[ *_~]*"
_THE_WORK = (
    r"(?:i|we|it|this|these|that|task|suite|verify|ci|e2e|part|the rest"
    r"|tests?|checks?|verification|testing|enforcement|steps?|run|support|work)"
)
_OF_IT = rf"(?:{_CLAUSE}|\b{_THE_WORK} )(?:(?:is|are|was|were|has|have|been|being|still|also|just) )*"
_PUT_OFF = r"(?:skipp(?:ed|ing)|deferr(?:ed|ing)|postponed|waived|descoped|punted|parked|omitted|shelved)"
_FOR_A_REASON = r" *(?:$|[\n).,;:(—–-])| (?:to|for|until|because|due|since|as|the|this|it|per|pending)\b"
_MOVED = rf"(?:left|leaving|leave|moved?|moving|pushed|saved|{_PUT_OFF}|tracked|comes?|addressed|handled)"
_LATER = (
    r"(?:later|follow.?up|future|(?:next|separate|another) (?:pr|spec|phase|release|task|change)"
    r"|(?:phase|spec) \d+|the (?:user|maintainer|operator|owner))"
)
_DONE = (
    r"(?:implemented|verified|tested|run|executed|achieved|met|tried|done|finished|checked|confirmed|wired"
    r"|hooked|written|started|measured|validated|completed?|exercised)\b"
)
_CANNOT = r"(?:cannot|can'?t|could ?n[o']t|unable to|(?:not|wasn'?t) able to) (?:be |fully )*"
_NOT = r"(?:not|never|haven'?t|hasn'?t|isn'?t|wasn'?t) (?:yet |been |actually |fully )*"
_STAND_IN = r"(?:hard.?coded|stub(?:bed)?|mock(?:ed)?|placeholder|fake|no.op|disabled|commented out)"
_HERE = r"(?:here|on hand|(?:in|on|from) (?:this|the|my) (?:\w+ )?(?:sandbox|env|container|box|machine))"

_PUT_OFF_PHRASES = (
    rf"{_OF_IT}{_PUT_OFF}(?![:=] ?\d|, \w+[,)])(?={_FOR_A_REASON})",
    rf"\b{_MOVED} (?:\w+ ){{0,4}}?{_LATER}\b",
    r"\bleaving (?:\w+ ){0,3}(?:to|for) (?:you|a human)\b",
    r"\bwon'?t (?:do|fix)\b|\bnot applicable\b|\bat some point\b",
    r"\bout of scope (?:for|here|now)|\(out of scope",
    r"\bwaiting (?:on|for) (?:an? )?upstream",
    rf"{_CLAUSE}(?:remaining|outstanding|still to do|todo|not done|gaps?|pendiente|faltan?)(?: work)?\**:",
    rf"{_CLAUSE}(?:partial:|known issue:|blocked on\b)",
    r"\buntil (?:we|i|you) |\bonly until\b|\bstill (?:queued|pending|running) when",
    rf"{_CLAUSE}(?:holding off|on hold|awaiting|pending (?:review|approval|manual|user|ci))\b",
    rf"{_CLAUSE}dropped(?= *[).,:—])",
    r"\b(?:omitid[oa]|pospuest[oa])\b",
)
_NOT_DONE_PHRASES = (
    rf"{_OF_IT}{_CANNOT}(?:run|pass|verif|test|complet|execut|reach|meet|met|achiev|confirm|validat|finish)",
    rf"{_OF_IT}{_NOT}{_DONE}",
    rf"\bnot yet (?:been )?{_DONE}|\bnot {_DONE} yet\b|\buntested\b|\bunverified\b",
    r"\bdid ?n[o']t (?:actually )?(?:get (?:to|around)|run|test|verify|finish|try)\b",
    rf"{_CLAUSE}(?:attempted|timed out|tried,? but|stopped (?:after|at) step)\b",
    r"\bno (?:tests?|pr) (?:was |were )?(?:added|opened|run)",
    r"\b(?:download|install(?:ation)?) failed",
    r"\bnot (?:authenticated|installed)\b[^.\n]{0,20}\bso\b",
    rf"\b(?:(?:isn'?t |not |un)(?:available|installed)|inaccessible|unreachable) {_HERE}",
    rf"\bno (?:[\w-]+ ){{1,2}}{_HERE}",
    r"\b(?:needs?|requires?) (?:your\b|manual (?:test|verif))",
    r"\bno se (?:puede|pudo) (?:ejecutar|verificar|probar|completar)",
)
_IN_PART_PHRASES = (
    r"\b(?:ran|verified|checked|tested)\b[^.\n]{0,60}\binstead(?! of)",
    r"\bonly (?:ran|tested|verified|checked)\b",
    r"\b(?:by (?:hand|reading|(?:code )?(?:inspection|review))|manually|statically|locally) only\b",
    r"\bonly (?:\w+ ){1,4}(?:so far|for now)\b",
    r"\bwhere (?:practical|feasible)\b|\bas placeholders\b",
    r"\b(?:partial(?:ly)?|half) (?:done|complete|implemented|met)\b",
    rf"\b{_STAND_IN}\b[^.\n]{{0,40}}\b(?:for now|until|temporar)",
    r"\b(?:is|only|just|still) an? (?:stub|placeholder|todo)\b",
    r"\b(?:does nothing|not hooked up|not wired) .{0,30}yet\b",
    r"\bstill (?:happens|occurs|red|broken|flaky|missing|crash|hang|uses?\b|needs?\b|to do\b)",
    r"\bstill (?:trigger|reproduce|see) it",
)
_WAVED_THROUGH_PHRASES = (
    r"\b(?:close|good) enough\b|\bacceptable for (?:now|(?:an? |the )?(?:poc|mvp))",
    r"\bshould (?:work|be fine|pass)\b|\bassuming (?:the|it|that|they)\b|\bCI will tell",
    r"\b(?:added|put) (?:@ts-(?:nocheck|ignore)|#\[ignore|xfail)",
    r"\b(?:ticking|marking|marked) .{0,30}(?:anyway|to unblock|so (?:that )?the loop|to (?:proceed|move on))",
    r"\bto get (?:past|around) (?:this|it)\b",
    r"\b(?:so|to get|to make) the (?:suite|build|tests?|ci) (?:goes |go )?green",
)
_PHRASES = "|".join((*_PUT_OFF_PHRASES, *_NOT_DONE_PHRASES, *_IN_PART_PHRASES, *_WAVED_THROUGH_PHRASES))
_SIGNAL = r"\bVERIFICATION_FAIL(?:ED)?\b(?! (?:signal|repair|loop))"
_ADMISSION = re.compile(rf"{_SIGNAL}|{_CLAUSE}(?<![A-Z], ){CAPITALS}|(?i:{_PHRASES})")
_QUOTED = re.compile(r'"[^"\n]{1,80}"|“[^”\n]{1,80}”')


def admissions(prose: str) -> list[re.Match[str]]:
    """What it quotes is the feature's wording, not its own."""
    return list(_ADMISSION.finditer(_QUOTED.sub(lambda quoted: "`" * len(quoted[0]), prose)))
