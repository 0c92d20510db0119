"""Text from users and the cluster, made safe to store and show."""

import re
from functools import lru_cache
from itertools import pairwise

# Controls, and the invisible characters that reorder or hide text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")

_MARK = "[redacted]"
# Matching takes linear time: each repeat is bounded, or cannot fail once it has begun, or starts only once in a word.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,32}PRIVATE KEY[A-Z ]{0,8}-----.*?(?:-----END [A-Z ]{1,52}-----|\Z)", re.S
)
_USERINFO = re.compile(
    # A password may hold a slash. A port, and an image's digest, are no sign of one.
    r"(?<=://)(?:[^\s/:@\"]{0,128}+:(?!\d{1,5}[/?\"\s])[^\s\"@]{0,256}+|[^\s/\"@]++)"
    r"(?:@[^\s\"@/]{0,256}+(?=@)){0,4}(?=@(?!sha\d{3}:))"
    r"|(?<![^\s\"'=(])[\w.-]{1,64}+:[^\s@]{1,128}+(?=@(?:tcp|unix)\()"
)
_URL = re.compile(r"https?://[^\s\"'<>]++")
_HARMLESS_QUERY = re.compile(r"(?:(?:timeout|scope|service|ns)=[^&]*+&?)*+")
_SECRET_PATH = re.compile(r"(?:(?<=hooks\.slack\.com/services/)|(?<=/api/webhooks/)).+")
_HEADER = re.compile(
    r"(authorization\\?[\"']?[:=] ?\[?\\?[\"']?(?:bearer|basic|token|negotiate) |\bcookie: (?=[\w.-]{1,64}=))"
    r"(?:[^\s\"'\\;]++(?:; (?=[\w.-]{1,64}=))?)++",
    re.I,
)
# In "no basic auth credentials" and "bearer token expired", plain words follow.
_SCHEME = re.compile(r"\b((?i:bearer|basic) )(?![A-Za-z][a-z-]{0,20}+(?![\w+/=~]|\.\w))[\w.~+/=-]{8,}+")
_KNOWN_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:eyJ[\w+/=.-]{16,}+|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}+|ya29\.[\w.-]{16,}+"
    r"|(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|dckr_[a-z]{3}_|[sr]k_(?:live|test)_|npm_|hv[sb]\.)[\w=-]{16,}+"
    r"|sk-(?=[\w-]{0,64}[A-Z])[\w-]{20,}+)"
)
# Docker Hub names the account that has used up its pulls.
_RATE_LIMITED_ACCOUNT = re.compile(r"(?<=pull rate limit as )'[^'\n]{0,256}+'(?:: \S++)?")
_VALUE = r"""(?:\\"(?:(?!\\").)*+(?:\\")?|[b\[]?"(?:[^"\\\n]|\\.)*+"?|[b\[]?'[^'\n]*+'?|[^\s"']++)"""
# A name and what joins it to a value, in the notations of shells, JSON, YAML, XML, Go, Ruby and PHP.
_PAIR = re.compile(r"""(?<![\w.-])(?P<name>[\w.-]++)(?P<sign>(?:\\?["']|\])? ?=> ?| ?= ?|\\?["'] ?[:=] ?|: ?|>| )""")
_PAIR_VALUE = re.compile(_VALUE)
_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])")
_SECRET_WORD = re.compile(
    r"pass|pw|auth|creds|dsn|salt|pepper|[a-z]*(?:pass(?:word|wd|phrase|code)|pwd|secret|token|credentials?|signature"
    r"|(?:api|access|account|private|secret|client|encryption|signing|master|license)key)"
)
# As in topologyKey. After any other word, as in STRIPE_KEY, a key is taken for a secret.
_HARMLESS_KEY = re.compile(r"topology|label|taint|partition|sort|primary|foreign|routing|cache|public|duplicate|map")
# As in PASSWORD_FILE and secretName, whose values are about a secret and often explain a failure.
_ABOUT_A_SECRET = re.compile(
    r"name|namespace|file|path|dir|ref|ur[il]|endpoint|host|port|user(?:name)?|type|method|mode|provider|enabled"
    r"|ttl|timeout|seconds|expiry|length|size|count|limit|error|exception"
)
_FLAG_PROSE = re.compile(r"-|(?:is|flag|must|or|and|not)\b")
# Secrets that have no name beside them, known by the program or the statement that takes them.
_ARGUMENT = re.compile(
    r"((?<!\S)(?:-[uU] ?|--(?:proxy-)?user[ =])(?=[\"']?(?!\d++:\d)[\w.@-]{0,128}+:[^\s/])"
    r"|\b(?:mysql|mariadb)[a-z-]{0,8}+ (?:\S{1,128}+ ){0,12}?-p"
    r"|\b(?:sshpass|mongo[a-z]{0,8}+|(?:docker|podman|registry) login) (?:\S{1,128}+ ){0,12}?-p "
    r"|\bredis-cli (?:\S{1,128}+ ){0,12}?-a "
    rf"|(?:(?i:identified by|with password)|\bPASSWORD) (?=')){_VALUE}"
)
_PROSE = re.compile(r"(?:[A-Za-z][a-z']{0,15}|\d{3}|EOF)[.,:;]?(?:\s|$)")
_NO_SECRET = re.compile(r"\[redacted\]|(?:true|false|null)\b|=")


def cap(text: str, limit: int) -> str:
    """At most `limit` characters."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


def one_line(text: str) -> str:
    """Whitespace folded to single spaces, and control characters spelled out so that they cannot act."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], " ".join(text.split()))


def redact(text: str) -> str:
    """Credentials replaced by a marker. They are known by their shape or their label, so a bare password passes."""
    for pattern in (_PRIVATE_KEY, _USERINFO, _RATE_LIMITED_ACCOUNT):
        text = pattern.sub(_MARK, text)
    text = _URL.sub(_redact_url, text)
    for pattern in (_HEADER, _SCHEME, _ARGUMENT):
        text = pattern.sub(rf"\1{_MARK}", text)
    return _KNOWN_TOKEN.sub(_MARK, _redact_pairs(text))


def clean(text: str, limit: int) -> str:
    """One redacted line of at most `limit` characters."""
    if len(text) > (enough := max(limit * 16, 4096)):
        # The word at the cut goes too, because half a credential is no longer known for one.
        head = text[:enough]
        text = (head.rpartition(" ")[0] or head) + "..."
    return cap(redacted_line(text), limit)


# Every evaluation of a record cleans the same names and messages.
@lru_cache(maxsize=256)
def redacted_line(text: str) -> str:
    return one_line(redact(text))


def _redact_url(match: re.Match[str]) -> str:
    """Registries redirect to signed URLs, whose parameters have too many names to list."""
    address, mark, query = match[0].partition("?")
    if query and not _HARMLESS_QUERY.fullmatch(query):
        query = _MARK + query[len(query.rstrip(":,.)\\")) :]
    return _SECRET_PATH.sub(_MARK, address) + mark + query


def _redact_pairs(text: str) -> str:
    parts, done = [], 0
    for pair in _PAIR.finditer(text):
        if pair.start() >= done and _holds_secret(pair) and (value := _PAIR_VALUE.match(text, pair.end())):
            parts += [text[done : pair.end()], _MARK]
            done = value.end()
    return "".join([*parts, text[done:]])


def _holds_secret(pair: re.Match[str]) -> bool:
    text, name, sign = pair.string, pair["name"], pair["sign"]
    before, is_flag = text[pair.start() - 1 : pair.start()], name.startswith("--")
    if (sign == " " and not is_flag) or (sign == ">" and before != "<") or _NO_SECRET.match(text, pair.end()):
        return False
    # Kubernetes' own names, such as auth-proxy, and those of errors hold such words too, but seldom end in one.
    is_variable = "_" in name or name.isupper()
    if not _names_secret(name, anywhere=is_variable or is_flag or ("-" not in name and not sign.startswith(":"))):
        return False
    is_prose = _PROSE.match(text, pair.end()) is not None
    if sign == " ":
        return not _FLAG_PROSE.match(text, pair.end())
    if sign == ": ":
        # Errors are chained with colons: "failed to fetch oauth token: unexpected status".
        return not is_prose or is_variable or re.search("pass[wp]|key", name, re.I) is not None
    if sign.endswith(": "):
        # It may be the end of a quoted name, as in: failed to pull "registry/auth": not found.
        return not is_prose
    # An image or an address, as in registry/reset-password:1.2 and auth:8080.
    return sign != ":" or (before != "/" and (not name.islower() or (name.endswith("password") and "-" not in name)))


def _names_secret(name: str, *, anywhere: bool) -> bool:
    """Whether its last word, or with `anywhere` any of its words, is one for a secret."""
    words = [word.lower() for word in _WORD.findall(name[-128:])]
    if not words or _ABOUT_A_SECRET.fullmatch(words[-1]):
        return False
    secret = [
        _SECRET_WORD.fullmatch(word)
        or (word == "key" and (earlier or name.isupper()) and not _HARMLESS_KEY.fullmatch(earlier))
        for earlier, word in pairwise(["", *words])
    ]
    return any(secret if anywhere else secret[-1:])
