"""The turns of phrase by which a statement is known. They match lowercase text."""

import re

_LEAD_IN = (
    r"(?:(?:ok(?:ay)?|oh|ah|so|and|but|also|btw|by the way|please|pls|just|now|actually|well|hey"
    r"|yes|yeah|yep|no|nah|right|then|again|one more thing|important|ps|fyi)\b[\s,.!:-]{0,4}){0,5}"
)
OPENING = rf"^\W*{_LEAD_IN}"
_CLAUSE = rf"(?:^\W*|[,;:(—–] ?| - |\b(?:and|but|so|please) ){_LEAD_IN}"
_NOT = r"(?:don'?t|do not)"
_WE = r"(?:we|i|the team)(?:'ve|'re|'m|'ll| have| are| will| all| already| just| finally| now)*"
_VALUE = r"(?:\S*\d\d|`|\w+://|\S*\w[/_.]\w|[~.]?/\w)"
_NAMED = r"(?!(?:the|an?|my|your|some|it|this|that|those|these|them)\b)"
_HERE = r"(?:in|for|on) (?:this|our) (?:project|repo(?:sitory)?|codebase|team)\b"
_SETTING = (
    r"(?:port|url|host|hostname|endpoint|region|bucket|branch|version|limit|timeout|database"
    r"|deadline|name|user(?:name)?|handle|email|org|editor|shell|timezone|os|stack|language"
    r"|staging|production|registry|manager|framework)"
)


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


NOTE = _any(
    rf"{_CLAUSE}(?:remember(?! (?:when|how|what|why)\b|,? you)|memori[sz]e|(?:keep|bear) in mind"
    rf"|{_NOT} forget(?! to)|make a note|note (?:that|for later)|note to self|heads[ -]up)\b",
    r"\bfor (?:the record|future reference|next time)\b|\b(?:to|can you) remember(?: that|:)",
    r"^(?:fyi|reminder|just so you know)\b|^(?:note|important): ",
    r"记住|記住|请记得|覚えて|기억해|запомни|\b(?:recuerda|merke? dir|souviens-toi|retiens|lembre)",
)
DECISION = _any(
    rf"\b{_WE} (?:decided|agreed|settled on|chose|chosen|picked|opted|standardi[sz]\w+|went with"
    r"|go(?:ing)? with|stick(?:ing)? (?:with|to)|(?:switch|migrat)(?:ed|ing)"
    r"|moved (?:\w+ ){0,3}(?:from|to)|no longer (?:use|support))\b",
    r"\bwe(?:'ll| will|'re going to| are going to|'re gonna) (?:use|be using|keep|store)\b",
    r"\blet'?s (?:go with|stick (?:with|to)|standardi[sz]e|settle on)\b",
    rf"{OPENING}(?:(?:final )?(?:decisions?|decided)\b|(?:change of plans?|correction)[:,])",
    r"\b(?:the|our|my) decision (?:is|was)\b",
    rf"{OPENING}(?:let'?s |we should )?(?:use|switch to) .{{0,200}}"
    r"(?:\binstead of\b|\brather than\b|, not\b|\beverywhere\b|\bfor (?:all|every|any)\b)",
    rf"{OPENING}(?:let'?s )?use {_NAMED}(?:\S+ ){{1,3}}(?:for|as) (?!\w+ing the\b)\w",
    rf"{OPENING}let'?s (?:switch|migrate) (?:from \S+ )?to {_NAMED}(?!\w*[/-])(?!main|master)",
    r"我们决定|决定(?:使)?用|決定|ことにし|に決め|기로 (?:했|결정)|мы решили",
    r"\b(?:decidimos|hemos decidido|(?:avons|on a) décidé|abbiamo deciso)",
    r"\bhaben (?:uns .{0,80})?(?:entschieden|beschlossen)",
)
INSTRUCTION = _any(
    r"\b(?:from (?:now|here) on|going forward|in (?:the )?future,|as a rule|at all times"
    r"|under no circumstances|off[ -]limits|only ever|(?:whenever|every time|any ?time) you)\b",
    r"\b(?:our|the|house|team) (?:rule|convention|policy|standard)s?(?: here)?(?: is\b|:)",
    rf"{OPENING}(?:rule|convention|policy)s?:",
    rf"{_CLAUSE}(?:always|never(?! mind)|{_NOT} ever) (?!\w+(?:[^e]ed|[^s]s)\b|been|seen|the)",
    r"\b(?:(?:you|we) (?:should|must|need to)|must|(?:sure|you) to|sure you) (?:always|never)",
    r"\b(?:should always|we (?:always|never) (?!\w+ed\b|had|got|did|saw))",
    rf"{_CLAUSE}{_NOT} (?:use|push|commit|touch|edit|modify|run|add|merge|deploy|delete) .{{0,200}}"
    r"(?:\b(?:any\w*|ever|directly|by hand|without|unless|because|belongs)\b|, (?:it|they)\b)",
    rf"{OPENING}(?:{_NOT} (?:use|push to|write|put|add)|avoid(?: using)?) {_NAMED}",
    rf"{OPENING}{_NOT} commit (?:the )?\S*[./]\w",
    rf"{OPENING}(?:(?:use|write|run|keep|put|{_NOT}) .{{0,200}}{_HERE}|{_HERE})",
    rf"{OPENING}(?:run|make sure|be sure).{{0,200}} (?:before|after) (?:every|each|any) ",
    r"\b(?:all|every) (?:new )?(?:\w+ ){1,3}must\b",
    r"^(?:commit messages|branch names) (?:should|must)",
    rf"\bwe {_NOT} (?:use|allow|support)\b",
    r"以后|从现在|永远不|一律|总是|始终|今後|必ず|絶対に|앞으로|항상|절대|всегда|никогда не",
    r"\b(?:a partir de ahora|de ahora en adelante|désormais|à partir de maintenant|ab jetzt"
    r"|ab sofort)\b|^(?:siempre|nunca|niemals|immer|toujours|sempre)\b",
)
PREFERENCE = _any(
    r"\b(?:i|we)(?: \w+ly| always| much| do)? (?:prefer|hate|dislike|can'?t stand|favou?r)\b",
    r"\bmy preferences?\b|\bnot a (?:big )?fan of\b|\bi (?:always|never|usually) (?:use|want)\b",
    rf"{OPENING}(?:prefer |i (?:{_NOT} )?like {_NAMED}(?!how|what|where|when)|i'd rather use )",
    r"\bi like (?:my|to (?:keep|have|use))\b|\bi like .{0,100} (?:over|better)\b",
    r"我(?:更|比较)?喜欢|我偏好|好みです|が好き|선호|предпочитаю",
    r"\b(?:prefiero|je préfère|ich bevorzuge|prefiro|preferisco)",
)
FACT = _any(
    rf"{OPENING}(?:my|our) (?:[\w-]+ ){{0,2}}{_SETTING} is (?!not|still|\w+ing\b|broken|down|slow)"
    r"(?:\S+ ){0,4}\S+$",
    rf"{OPENING}(?:we|(?:this|the) (?:project|repo|team|codebase)|our [\w-]+(?: [\w-]+)?) "
    r"(?:now |only )?(?:uses?|deploys?|targets?|hosts?|runs? on)\b",
    rf"{OPENING}we(?:'re| are) (?:(?:now )?using|an? \S+ shop)\b",
    rf"{OPENING}(?:[\w-]+ ){{1,5}}(?:listens on|lives? (?:in|at|under)|runs on (?:port )?{_VALUE}"
    r"|(?:is|are) (?:now )?(?:hosted|deployed|stored|kept|owned|pinned) (?:on|in|at|to|by))",
    rf"{OPENING}(?:[\w-]+ ){{0,4}}{_SETTING} is (?:now |actually )?(?:at |on |called |named )?"
    rf"(?:port )?{_VALUE}",
)
CONTEXT = _any(
    rf"{OPENING}(?:today )?(?:i'?m|i am|we'?re|we are) (?:currently )?working on\b",
    rf"{OPENING}(?:the|our|my) (?:goal|aim|objective)(?: \w+)? is\b",
)

PLAIN_PREFERENCE = _any(
    rf"\b(?:i|we)(?:'d| would) (?:\w+ )?(?:rather|prefer)\b|\bi (?:{_NOT} )?like\b",
    rf"\bi {_NOT} want\b|\bprefer(?:red|ably)\b|\bgo easy on\b|\bpet peeve\b",
    r"^\W*[\w-]+(?: [\w-]+)?,? (?:not|over) [\w-]+\b",
)
PLAIN_DECISION = _any(
    rf"{_CLAUSE}(?:let'?s (?:not|use|keep|drop|switch)|use|go with|stick (?:with|to))\b",
    r"\b(?:decided|agreed|the plan is|it is,? then|is the way to go|we(?:'re| are) not)\b",
)
PLAIN_INSTRUCTION = _any(
    rf"{_CLAUSE}(?:{_NOT}(?! (?:know|think|worry|see|understand|laugh))|avoid|stop \w+ing|no more"
    r"|make sure|be sure|ensure|only|keep(?! going)|leave|stay (?:out|away)|hands off|treat"
    r"|steer clear|(?:be )?careful|ask (?:me )?(?:before|first)|check with me"
    r"|before (?:you|\w+ing)|when(?:ever)? you)\b",
    r"(?<!\bi )\b(?:always|never)\b(?! (?:mind|seen|heard))",
    r"\b(?:must(?:n'?t)?|not allowed|forbidden|banned|deprecated|read-only|frozen|alone|at most"
    r"|without (?:asking|my|checking|telling)|(?:should|may|can) not|shouldn'?t"
    r"|(?:has|have|needs?) to (?:stay|remain)|(?:in|for|on) (?:all|every) \w+|everywhere)\b",
    r"^\W*no (?!i\b|it|that|this|we|the|idea|worries|problem|need|luck|thanks)\w+(?: \w+){0,3}\W*$",
    rf"^(?:anything|everything|nothing|nobody) .{{0,60}}\b(?:gets?|needs?|goes)\b|\b{_HERE}",
    r"不要|必须|禁止|别|ないで|하지 마|нельзя",
    r"\b(?:no uses|ne pas|jamais|toujours|siempre|nunca|niemals|bitte (?:nicht|kein\w*|nur))\b",
)
FAINT = _any(
    r"\b(?:should|(?:needs?|has|have) to|instead|rather than|i want|required?|important|stays?"
    r"|belongs?|owns|by design|on purpose|intentional(?:ly)?|deliberate(?:ly)?|fwiw|production)\b",
)
