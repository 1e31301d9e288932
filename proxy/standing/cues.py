"""Cues for instruction files. They err on the side of calling a line a rule."""

import re

_COMMON = "the a an is are and or to of for with in on by from that this when it be use not"
ENGLISH = frozenset(_COMMON.split())

OF_RULES = re.compile(
    r"(?i)\b(?:rules?|conventions?|style|guide(?:lines?)?|standards?|principles?|polic(?:y|ies)"
    r"|practices|requirements?|constraints?|invariants?|boundaries|instructions|checklist|naming"
    r"|gotchas?|pitfalls?|caveats?|preferences?|etiquette|security|workflows?|decisions?|tips"
    r"|quick reference|cheat ?sheet|commands$"
    r"|do'?s|don'?ts)\b|^\W*(?:when|before|after|how to|adding|writing|creating|modifying)\b"
)
OF_REFERENCE = re.compile(
    r"(?i)\b(?:architecture|overview|structure|layout|director(?:y|ies)|folders?|files|packages?"
    r"|modules?|map|tree|examples?|reference|glossary|background|history|internals|schemas?"
    r"|endpoints|data (?:flow|model)|life ?cycle|state machine|how (?:\w+ ){1,4}works?)\b"
)
FIRM = re.compile(r"(?i)\b(?:never|always|must|don'?t|do not)\b|^(?:wrong|correct|good|bad)\b")
_VERBS = (
    "add|always|apply|ask|assume|call|check|choose|commit|confirm|consult|create|declare|define"
    "|delete|document|edit|export|extend|favou?r|follow|format|generate|give|go|handle|implement"
    "|import|include|install|leave|limit|look|make|mark|match|mock|move|name|pass|pin|place|put"
    "|read|rebuild|regenerate|register|remove|replace|reuse|run|search|set|skip|split|start|stay"
    "|stick|store|tell|test|throw|treat|update|use|validate|verify|wait|wrap|write"
)
RULE = re.compile(
    r"(?i)\b(?:must|mustn'?t|shall|should|shouldn'?t|never|always|don'?t|do not|cannot|can'?t"
    r"|may not|(?<!to )avoid|prefer\w*|ensure|make sure|be (?:sure|careful|aware)"
    r"|needs? to|ha(?:s|ve) to"
    r"|requires?|required|mandatory|forbidden|prohibited|(?:not|dis)[ -]?allowed|deprecated"
    r"|important|critical|warning|caution|remember|instead|rather than|by hand|off[- ]limits"
    r"|read-only|belongs?|(?:go|goes|lives?) (?:in|through|under|here)|keep|please|you|your|we|our"
    r"|convention|only (?:\w+ ){0,3}(?:may|can|through|via)|the only|no direct|(?:is|are) not to)\b"
    # A verb that opens a sentence, or follows a condition or a label, gives an order.
    rf"|(?:^|\n\s*|[.!;:|] +|^(?:if|when|before|after|to|for)\b[^\n]*, )"
    rf"(?:{_VERBS}|no|only|all|every) "
    r"|[⚠❌🚫⛔✅]"
)
