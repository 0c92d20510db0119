"""What the words in a phase, a reason or a condition's type mean."""

import re
from enum import Enum, auto
from functools import lru_cache


class Tone(Enum):
    BAD = auto()
    PAUSED = auto()
    BUSY = auto()
    GOOD = auto()


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MAX_CHARS = 200
_SENTENCE = 4
_BAD = (
    r"\w*fail(?:s|ed|ing|ures?)?(?! over)|err|\w*error\w*|\w*exception|invalid\w*|degraded|denied|rejected|refused"
    r"|forbidden|unauthorized|unhealthy|broken|crash\w*|fatal|terminal|aborted|timeout|timed out|exceeded|back ?off"
    r"|red|lost|abnormal|non ?compliant|conflict\w*|unrecoverable|stalled|unsupported|misconfig\w+|faulted|critical"
    r"|unable|cannot|could not|violat\w+|unsuccessful|limit reached|not (?:allowed|supported|permitted|valid)|bad"
    r"|unreachable|dead|orphaned|timedout|mismatch(?:ed)?|evicted"
)
_ABSENT = r"not ?found|missing"
_PAUSED = r"paused?|suspend(?:ed)?|hibernat\w+|stopped|halted|cancell?ed|ignored|unmanaged"
# Ends of the road, as opposed to steps on it such as Created and Scheduled.
_DONE = (
    r"ready|running|healthy|available|succe(?:ss\w*|ed\w*)|completed?|active|bound|deployed|installed|provisioned"
    r"|sync(?:ed|hroni[sz]ed)|in ?sync|reconciled|applied|established|accepted|valid|ok|green|operational|online|exists"
    r"|compliant|done|finished|stable|issued|connected|configured|programmed|normal|published|up ?to ?date|serving"
    r"|working|passed|enforced|promoted|latest|admitted"
    r"|upgraded|restored|live|alive|good"
)
_STEP = (
    r"created|initiali[sz]ed|enabled|approved|loaded|allocated|resolved|current|registered|attached|processed|updated"
    r"|started|up|true"
)
_BUSY = (
    rf"(?!(?:{_DONE}|existing|matching|nothing|binding|setting|monitoring|logging|networking|routing|streaming"
    r"|replicating|listening|watching|passing|mapping|string|ping|ring)\b)\w+ing"
    rf"|(?:not|non|no) (?:\w+ ){{0,2}}?(?:{_DONE}|{_STEP})|(?:not|un|in)(?:{_DONE}|{_STEP})"
    r"|(?:in)?progress|unknown|^new$|init|queued|submitted|yellow|warn|partial(?:ly)?|inconclusive|terminated|deleted"
    r"|down|offline|out ?of ?sync|outdated|stale|disconnected|blocked|expired|wait|required|needed|needs|false"
    r"|in ?queue|rolled back|ready (?:to (?:start|run|deploy|install)|for (?!use|traffic))"
)
_PATTERNS = [
    (tone, re.compile(rf"\b(?:{pattern})\b"))
    for tone, pattern in (
        (Tone.BAD, f"{_BAD}|{_ABSENT}"),
        (Tone.PAUSED, _PAUSED),
        (Tone.BUSY, _BUSY),
        (Tone.GOOD, f"{_DONE}|{_STEP}"),
    )
]
_DENIED = re.compile(rf"\b(?:no|not|without) (?:{_BAD}|{_PAUSED}|warnings?)\b")
_ENDING = re.compile(rf"\b(?:{_DONE})$")
_SUCCESS = re.compile(r"(?<!not )\b(?:succe(?:ss\w*|eded)|completed?|finished|done)$|^successful")
_PRAISE = re.compile(r"\b(?:ready|healthy|running|available|succe\w+|completed?|up to date)\b")
_ABSENCE = re.compile(rf"\b(?:{_ABSENT})\b")
_ERROR = re.compile(rf"\b(?:{_BAD})\b")
_IS_DONE = re.compile(rf"\b(?:{_DONE})\b")


@lru_cache(maxsize=4096)
def words(text: str) -> str:
    """`NotReady`, `NOT_READY` and `not-ready` all give `not ready`."""
    return " ".join(_WORD.findall(text[:_MAX_CHARS])).lower()


@lru_cache(maxsize=4096)
def tone_of(text: str) -> Tone | None:
    """The worst that any of its words means."""
    phrase = _DENIED.sub("ok", words(text))
    tone = next((tone for tone, pattern in _PATTERNS if pattern.search(phrase)), None)
    # In a sentence, a word such as "exists" is no sign of health.
    if tone == Tone.GOOD and phrase.count(" ") >= _SENTENCE and not _PRAISE.search(phrase):
        return None
    # As in ProvisioningSucceeded.
    return Tone.GOOD if tone == Tone.BUSY and _SUCCESS.search(phrase) and "wait" not in phrase else tone


def names_an_end(text: str) -> bool:
    """Whether it holds a word such as Ready or Synced."""
    return bool(_IS_DONE.search(words(text)))


def ends_well(text: str) -> bool:
    """Whether its last word is one such as Ready, whatever the subject before it: ScalingActive, AutoscalingReady."""
    return bool(_ENDING.search(words(text))) and not re.search(r"\b(?:not|partially|for)\b", words(text))


def names_an_absence(text: str) -> bool:
    return bool(_ABSENCE.search(words(text)))


def names_an_error(text: str) -> bool:
    return bool(_ERROR.search(_DENIED.sub("", words(text))))
