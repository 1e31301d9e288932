"""Secrets in a place that holds nothing else: in a URL, a header, a command or a call."""

from collections.abc import Iterator

from killick_core.redact.values import QUOTED, Patterns, Span, is_placeholder, unquoted

_WORD = r"""(?P<secret>(?<=")[^"\n]+(?=")|(?<=')[^'\n]+(?=')|[^\s"'`-][^\s"'`]*)"""
_LITERAL = f"(?P<secret>{QUOTED})"
_ARGUMENT = rf"""(?:{QUOTED}|[\w.]+)\s*,\s*"""


def _option(programs: str, flag: str) -> tuple[str, str]:
    """A short option that takes a password in these programs, and something else in others."""
    return programs, rf"""\b(?:{programs})\b[^\n|;&]{{0,200}}? {flag}["']?{_WORD}"""


_IN_COMMANDS = dict(
    (
        _option("mysql|mysqldump|mysqladmin|mariadb|7z|7za|rar|unrar", "-p"),
        _option("login|sshpass|mongo|mongosh|mongodump|mongorestore|cqlsh", r"-p (?!\d+:\d)"),
        _option("redis-cli|valkey-cli", r"(?:-a|--pass|(?i:auth)) "),
        _option("sqlcmd|bcp|isql|ipmitool|zip|unzip|mosquitto_pub|mosquitto_sub", "-P ?"),
        _option("ldapsearch|ldapadd|ldapmodify|ldapwhoami|add-generic-password", "-w "),
        _option("openssl", "(?:-k |-pass(?:in|out|word)? pass:)"),
        _option("curl|http|https|lftp", r"""(?:-u|--user|-a|--auth) ["']?[^\s:,]{1,80}[:,]"""),
        _option("smbclient|rpcclient", r"""-U ["']?[^\s%]{1,80}%"""),
        _option("secret set", "(?:-b|--body)[ =]"),
    )
) | {
    "htpasswd": rf"""\bhtpasswd -\w*b\w* (?:\S+ ){{1,2}}["']?{_WORD}["']?(?=\s*(?:$|[\n|>`]))""",
    "rabbitmqctl": rf"""\brabbitmqctl (?:add_user|change_password) \S+ ["']?{_WORD}""",
    "vault login|add-authtoken": r"(?:vault login|add-authtoken) (?P<secret>[\w.+/=]{16,})",
    "sqlplus|expdp|impdp": r"\b(?:sqlplus|expdp|impdp) (?:-\w+ )?\w+/(?P<secret>[^\s@]+)",
    "chpasswd": r""":(?P<secret>[^\s"':]+)["']? ?\| ?(?:sudo )?chpasswd""",
    "sudo -s|-stdin|--with-token": rf"""\b(?:echo(?: -n)?|printf) ["']?{_WORD}["']? ?\| ?"""
    r"(?:sudo -S|[^\n|]{1,120}(?:password-stdin|--with-token))",
    "convertto-securestring": rf"(?i)ConvertTo-SecureString (?:-String )?{_LITERAL}",
}
_PATTERNS = Patterns(
    _IN_COMMANDS
    | {
        "://": r"://[^\s/:@\[]*:(?P<secret>[^\s/]+|(?!\d+/|\$|\{)[\w+=/]{1,100})@",
        "@": r"https?://(?P<secret>(?=[A-Za-z_-]*\d)[\w-]{20,})@",
        "@tcp(": r"\w:(?P<secret>[^\s:]{1,100})@tcp\(",
        "jdbc:oracle": r"jdbc:oracle:\w+:\w+/(?P<secret>[^\s@]+)@",
        ":5432:|:*:": r"(?<![\w:/])[\w.*-]{1,100}:(?:5432|\*):[\w*-]+:[\w*-]+:(?P<secret>[^\s`]+)",
        "key=|sig=|signature=|code=|appid=": r"(?i)[?&](?:key|sig|code|appid|[\w-]{0,20}signature)="
        r"(?P<secret>[\w%+/=-]{20,})",
        "cookie:": r"""(?i)\bcookie: *(?:[\w.-]+=[^\s;]{0,11}; ?){0,20}[\w.-]+="""
        r"""(?P<secret>[^\s"';]{12,}[^\n"']*)""",
        "jwt.|hmac": r"(?i)(?:\bjwt\.(?:sign|verify|encode|decode)|createHmac)"
        rf"\((?:{_ARGUMENT}|\{{[^{{}}\n]{{0,200}}\}}, ?){_LITERAL}",
        "hooks|webhookb2": r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks"
        r"|hooks\.zapier\.com/hooks|office\.com/webhookb2)/(?P<secret>[\w/@-]+)",
        "bearer|authorization": r"""(?i)\b(?:bearer +|authorization[\\"']{0,3}[:=,] *[\\"']{0,3}"""
        r"(?:[a-z-]{3,10} )?)(?=[\w.~+/-]*(?:[\d=]|(?-i:[A-Z]{3}[a-z])))"
        r"(?P<secret>[\w.~+/=-]{12,})",
        "auth|-data|dockerconfigjson": r"""(?:\bauth\\?"|\b_auth|key-data|\.dockerconfigjson)"""
        r"""\s?[:=]\s*\\?["']?(?P<secret>(?=[a-z]*[A-Z\d])[A-Za-z\d+/]{12,}+={0,2})(?![\w(.])""",
        "identified": rf"""(?i)\bidentified (?:with \S+ )?by (?:password )?["']?{_WORD}"""
        r"""(?=["';]|(?-i: [A-Z]{4}))""",
        "password '": rf"\bPASSWORD {_LITERAL}",
        "requirepass|masterauth": rf"""\b(?:requirepass|masterauth) ["']?{_WORD}""",
        "machine ": r"\bmachine \S+\s+login \S+\s+password (?P<secret>\S+)",
        "auth|login(|credential|getconnection(": r"(?i)(?:basic_?auth\w{0,10}|digestauth"
        r"|\bauth ?= ?|\.login|\bauthenticate|credentials?|getConnection)"
        rf"\((?:{_ARGUMENT}){{1,2}}{_LITERAL}\)",
    }
)


def find(text: str, lower: str) -> Iterator[Span]:
    for match in _PATTERNS.matches(text, lower):
        if not is_placeholder(unquoted(match["secret"])):
            yield match.span("secret")
