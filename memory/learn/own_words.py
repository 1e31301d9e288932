"""The part of a prompt that is the user speaking for themselves, and may be learned from."""

import re

from killick_core.language.sentences import sentences

# More prose than this is a task's description, whose rules are for that task.
LONGEST_TYPED = 6000
LONGEST_WITH_LISTS = 1500
EDGE = 10_000  # characters at each end of a huge prompt; no one types in its middle

_PRIVATE = re.compile(r"(?is)<private>.*?(?:</private>|\Z)")
_OFF_THE_RECORD = re.compile(
    r"(?im)(?<!\bI )(?<!\bwe )(?<!\byou )\b(?:don['’]?t|do not|no need to|never) "
    r"(?:(?:remember|memori[sz]e)\b|(?:save|store|record|note) (?:any of )?(?:this|that|it)"
    r"(?: (?:to|in) (?:your )?memory| down)?(?:,? please)? *(?:[:;,.!—–]|- |$))"
    r"|\boff the record\b"
)
_ROLE = re.compile(
    r"\W*(?:You(?: are|['’]re)(?: now)? (?:an?|the|[A-Z][\w-]+(?=[,.]))|(?:You will a|A)ct as"
    r"|Your (?:only )?(?:task|job|role) is)\b"
)
_FOR_A_PARSER = re.compile(
    r"(?i)\b(?:respond|reply|answer|output|return) (?:only|exactly)(?: with| in| as)?"
    r" (?:\w+ ){0,3}(?:json|xml|yaml)\b|\b(?:in|with) (?:the following|this) (?:json|xml)\b"
)
_TAG = re.compile(r"(?m)^[ \t]*<([A-Za-z][\w-]*)(?: [^<>\n]*)?>")
_TEMPLATE = re.compile(r"\s*(?:---\r?\n[\w-]+:|\*\*[^*\n]+[^:]\*\*\s*\n)")  # front matter, a banner
_CODE = re.compile(r"(?ms)^[ \t]*```.*?(?:```|\Z)")
_HEADING = re.compile(r"(?m)^(#{1,6}) \S")
_LAYOUT = re.compile(r"(?m)^[ \t]*(?:#{1,6}|[-*•]|\d{1,2}[.)]) ")
# Someone else's words: a text handed over to be worked on, an error above its stack, or a
# paragraph that is reported.
_PASTED = re.compile(
    r"(?ims)^(?:please |can you |could you )*(?:translate|summari[sz]e|proofread|rephrase|reword"
    r"|reply to|respond to)\b[^\n:]{0,80}:\s.*"
    r"|\b(?:this|these|the|following|some|more|other|(?:pr|code)(?= )|\w+'s) (?:\w+ )?"
    r"(?:feedback|review|comments?|findings|plan|spec|ticket|issue|transcript)"
    r"(?: (?:from|for|on|by|i|we) [^\n:]{1,80})?:\s.*"
    r"|\bnext steps:\s*\n.*|^[^\n]*(?=\n[ \t]+at \S+(?: \(|$|:\d))"
    r"|(?<!\bI )(?<!\bwe )\b(?:says?|said|wrote|writes|reads):\s+.*?(?=\n\s*\n|\Z)"
)
# Marks of a code review, which is often pasted with no word of introduction.
_REVIEW = re.compile(
    r"(?m)(?:^|[.:] )(?:Consider \w+ing|(?:\*\*)?(?:Nit|Severity|Suggestion)(?:\*\*)?:)"
    r"|\b[Ll]ines \d+ ?[-–] ?\d|\bThis (?:change|PR) (?:adds|removes|introduces)\b"
)
_EXPLICIT = re.compile(
    r"(?i)\b(?:remember|from now on|going forward|for future reference|I (?:\w+ )?prefer"
    r"|we(?:['’]ve| have)? (?:decided|agreed|chosen?|settled on))\b|记住|我们决定"
)


def own_words(typed: str) -> str:
    """Nothing private, scripted or pasted."""
    typed = _without_wrapped(without_private(typed))
    if is_scripted(typed) or _is_off_the_record(typed):
        return ""
    return _PASTED.sub(":", _edges(_before_document(typed))).strip()


def plainly_meant(own: str) -> str:
    """Of a long task or what may be a review, only the sentences that ask to be kept."""
    said = sentences(own)
    longest = LONGEST_WITH_LISTS if len(_LAYOUT.findall(own)) >= 3 else LONGEST_TYPED
    if sum(map(len, said)) > longest or _REVIEW.search(own):
        return "\n\n".join(filter(_EXPLICIT.search, said))
    return own


def without_private(typed: str) -> str:
    return _PRIVATE.sub("\n\n", typed)


def is_withheld(typed: str) -> bool:
    """Whether the user asked for any of it not to be kept."""
    return bool(_PRIVATE.search(typed)) or _is_off_the_record(typed)


def is_scripted(typed: str) -> bool:
    """Whether it casts the model in a role or wants output for a parser, as a program's does."""
    return bool(_ROLE.match(typed) or _FOR_A_PARSER.search(_edges(typed)))


def _edges(typed: str) -> str:
    """One search of a megabyte would hold the GIL, and so every stream, for half a second."""
    return typed if len(typed) <= 2 * EDGE else f"{typed[:EDGE]}\n\n{typed[-EDGE:]}"


def _is_off_the_record(typed: str) -> bool:
    typed = _edges(typed)
    return bool(_OFF_THE_RECORD.search(typed)) and any(
        map(_OFF_THE_RECORD.search, sentences(typed))
    )


def _without_wrapped(typed: str) -> str:
    """What stands between a pair of tags was put there by a program, or is a document."""
    kept, at, unclosed = [], 0, set[str]()
    for tag in _TAG.finditer(typed):
        if tag.start() < at or tag[1] in unclosed:
            continue
        if (end := typed.find(closing := f"</{tag[1]}>", tag.end())) < 0:
            unclosed.add(tag[1])
        else:
            kept.append(typed[at : tag.start()])
            at = end + len(closing)
    return "\n\n".join((*kept, typed[at:]))


def _before_document(typed: str) -> str:
    """People do not type in sections. That is a plan, a report or a command's template."""
    if _TEMPLATE.match(typed):
        return ""
    headings = list(_HEADING.finditer(_CODE.sub(lambda code: " " * len(code[0]), typed)))
    is_document = len(headings) > 1 and any(len(heading[1]) > 1 for heading in headings)
    return typed[: headings[0].start()] if is_document else typed
