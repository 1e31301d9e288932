"""Cues in English."""

SECOND_THOUGHTS = (
    r"(?:scra(?:tch|p) that|on second thoughts?|i(?:'ve| have)? changed my mind|never ?mind|nvm)"
)
_LEAD_IN = (
    r"(?:(?:ok(?:ay)?|oh|ah|so|and|but|also|btw|by the way|please|pls|just|now|actually|well|hey"
    r"|yes|yeah|yep|no|nah|right|then|again|one more thing|important|ps|fyi|fwiw|hm+|ugh|omf?g"
    r"|(?:i(?:'ve)?(?: already)? told you|(?:like|as) i said)(?: already| before)?"
    r"|for the last time|dude|seriously|honestly|alright|anyway|basically|for context"
    rf"|personally|wait|{SECOND_THOUGHTS})\b[\s,.!:-]{{0,4}}){{0,5}}"
)
OPENING = rf"^\W{{0,8}}{_LEAD_IN}"
_CLAUSE = rf"(?:^\W{{0,8}}|[,;:(—–] ?| - |\b(?:and|but|so|please) ){_LEAD_IN}"
_NOT = r"(?:don'?t|do not)"
_WE = (
    r"(?<!ones )(?<!what )(?<!which )(?<!whatever )(?:we|i|(?:the )?team)"
    r"(?:'ve|'re|'m|'ll| have| has| are| will| all| already| just| now| \w+ly)*"
)
_VALUE = r"(?:v?\d|\S*\d\d|`|\w+://|\S*\w[/_.]\w|[~.]?/\w)"
# Before a noun without an article, which names a tool or a whole class of things.
_BARE = (
    r"(?!(?:the|an?|my|your|his|her|its?|some\w*|this|that|th[eo]se|them|there|they|you|we|i|me"
    r"|or|and|one|both|up|out|about|to|so|too|anything|nothing|what\w*|which|who|how|why|when"
    r"|where)\b)"
)
_WORDS = r"(?:\S+ ){1,4}"
_PLURAL = rf"{_BARE}(?:{_BARE}[\w-]+ ){{0,2}}[\w-]+[^\Wsu]s"
_HERE = r"(?:in|for|on|across) (?:this|our|the whole) (?:project|repo(?:sitory)?|codebase|team)\b"
_SHIPPING = r"(?:commit|push|merg|deploy|releas|open\w* (?:a )?(?:pr|pull))"
_SHOULD = (
    r"(?:should|shall|needs?|ha(?:s|ve) to|requires?) "
    r"(?!\d|\w+ing\b|pass|work|be (?:green|gone|fixed|fine)|more)"
)
# "Every migration needs" is a rule of the craft, and "every row needs" is a feature request.
_OF_CRAFT = (
    r"(?=.*\b(?:commit|pr|pull request|branch|test|eval|function|method|class|module|component"
    r"|endpoint|api|migration|import|dependenc|name|comment|doc|docstring|error|log|secret|date"
    r"|timestamp|code|script|quer|release|feature|type|id)(?:e?s|y|ies)?\b)"
)
_SETTING = (
    r"(?:port|url|host|hostname|endpoint|region|bucket|branch|version|limit|timeout|database|db"
    r"|deadline|name|user(?:name)?|handle|email|org|editor|shell|timezone|os|stack|language|ci"
    r"|staging|production|registry|manager|framework|runner|linter|formatter|provider|domain"
    r"|licen[cs]e|prefix|target|budget|quota|cluster|queue|tracker|orm|backend|frontend)"
)
_PART = (
    r"(?:project|repo|team|codebase|app|api|backend|frontend|server|service|site|cli|monorepo"
    r"|staging|prod|production|ci|pipeline|database|workers?)"
)
_NOT_A_VALUE = (
    r"(?!(?:not|still|too|very|so|an?|the|in|on|fine|ok|okay|good|bad|empty|null|missing|gone|up"
    r"|behind|ahead|set|ready|green|full|different|correct|right|old|new|\w+(?:ing|ed))\b)"
)

NOTE = (
    rf"{_CLAUSE}(?:remember(?! (?:when|how|what|why)\b|(?: also)?,? you)|memori[sz]e"
    rf"|(?:keep|bear) in mind|{_NOT} forget(?! to)|make a (?:mental )?note"
    r"|note (?:for later|to self))\b",
    r"\bfor (?:the record|future reference|next time|(?:later|the future|future sessions)(?=[:,]))",
    r"\b(?:to|can you) remember(?: that|:)|\bworth (?:remembering|noting)(?: that|:)",
    r"\b(?:save|add|commit|store|put) (?:this |that |it )?(?:to|in) (?:your )?memory:",
)
DECISION = (
    rf"\b{_WE} (?:decided(?! nothing| to (?:take|try|give|wait|check|look))|agreed (?:on|to|that)"
    r"|(?:settled|landed) on|chose|chosen|opted|voted"
    r"|standardi[sz]\w+|no longer (?:use|support|deploy|host|target|allow)"
    r"|made up (?:my|our) minds?|agreed(?=:))\b",
    r"\bwe(?:'ll| will|'re going to| are going to|'re gonna) (?:use|be using|keep|store"
    r"|stay (?:on|with))\b",
    r"\blet'?s (?:just )?(?:go with|stick (?:with|to)|standardi[sz]e|settle on)\b",
    rf"{OPENING}(?:(?:final )?(?:decisions?|decided)\b"
    r"|(?:change of plans?|correction|final (?:answer|call)|verdict|settled)[:,])",
    r"\b(?:the|our|my) (?:final )?(?:decision|choice) (?:is|was)\b",
    r"\bit(?: was|'s|'s been| has been| is) (?:decided|agreed|settled)\b",
)
INSTRUCTION = (
    r"\b(?:from (?:now|here|today|this point) on|(?:going|moving) forward(?! with)|henceforth"
    r"|in (?:the )?future,|in (?:the )?future(?= please)|as a (?:general )?rule|rule of thumb"
    r"|at all times|off[ -]limits|under no circumstances?|only ever)\b",
    r"\b(?:our|the|my|house|team) (?:\w+ )?(?:rule|convention|policy|standard|directive|principle"
    r"|guideline)s?(?: here)?(?: is (?!not|\w+(?:ing|ed)\b)|:)",
    rf"{OPENING}(?:\w+ )?(?:rule|convention|policy|invariant)s?:",
    rf"{_CLAUSE}(?:always|never(?! ?mind)|{_NOT} ever),? "
    r"(?!(?:\w+[^e]ed|(?!alias|focus)\w+[^s]s|been|seen|the|got|had|saw|thought|knew|heard)\b)",
    r"\b(?:(?:you|we) (?:should|must|need to)|must|(?:sure|you) to|sure you) (?:always|n?ever)",
    r"\b(?:should always|we (?:always|never) (?!\w+ed\b|had|got|did|saw))|, always\W*$",
    rf"{_CLAUSE}{_NOT} (?:use|push|commit|touch|edit|modify|run|add|merge|deploy|delete) .{{0,200}}"
    r"(?:\b(?:any|ever|directly|by hand|without|unless|because|belongs)\b|, (?:it|they)\b)",
    r"\b(?:before|after|on|with) (?:every|each|any) (?:commit|push|merge|deploy|release|pr|change)",
    rf"\bwe {_NOT} (?:use|allow|support)\b",
)
PREFERENCE = (
    r"\b(?:i|we)(?: \w+ly| always| much| do)? (?:prefer|hate|dislike|can'?t stand|favou?r)\b"
    r"(?! to (?:say|ask|admit|bother))",
    r"\bmy (?:preferences?|preferred|favou?rite|go-to)\b|\bnot a (?:big )?fan of\b",
    r"\bi (?:always|never|usually|generally|normally|tend to) (?:use|want|write|like|work)\b",
    r"\bi like (?:my|to (?:keep|have|use))\b|\bi like .{0,100} (?:over|better)\b",
)
CONTEXT = (
    rf"{OPENING}(?:today )?(?:i'?m|i am|we'?re|we are) (?:currently )?working on\b",
    rf"{OPENING}(?:the|our|my) (?:goal|aim|objective)(?: \w+)? is (?:to|an?) ",
)

IMPLIED_DECISION = (
    rf"(?:\b{_WE} |{OPENING})(?:(?:went|going|gone) with|sticking (?:with|to)) "
    r"(?!my|your|the \w+ to)",
    rf"\b{_WE} (?:go with|stick (?:with|to)|picked(?! up)|ended up (?:with|picking|using|choosing"
    r"|going)|adopt(?:ed|ing)|deprecated|retired|ditch(?:ed|ing)|(?:dropp|remov)\w+ support)\b",
    rf"\b(?!i\b){_WE} (?:(?:switch|migrat)(?:ed|ing)|moved|moving(?! on)) (?!the file|it\b)"
    rf"(?:\S+ ){{0,3}}(?:from|to|off) {_BARE}(?!main\b|master\b|\S*/)",
    r"\bwe(?:'re| are) keeping (?!it|getting)|\bwe want to (?:keep|stay|avoid) ",
    r"\bwe(?:'re not| are not| aren'?t| won'?t| will not) (?:going to |gonna |be )?"
    r"(?:us(?:e|ing)|support|ship|adopt)",
    rf"{OPENING}(?:let'?s |we should )?(?:use|switch to) (?!an? ).{{0,200}}"
    r"(?:\binstead of\b|\brather than\b|, not?\b|\beverywhere\b|\bfor (?:all|every|any)\b)",
    rf"{OPENING}(?:let'?s (?:just )?)?use {_BARE}(?:(?!to )\S+ ){{1,3}}(?:for|as|in|when) "
    r"(?!\w+ing the\b|.{0,30} to \w+\W*$)\w",
    rf"{OPENING}let'?s (?:switch|migrate) (?:from \S+ )?to {_BARE}(?!\w*[/-])(?!main|master)",
    rf"{OPENING}let'?s (?:(?:keep|store|put) (?:all |{_PLURAL} )|(?:call|name) the )",
    rf"{OPENING}(?:the plan is to (?:use|move|migrate|keep|store)|[\w.-]+ it is(?: for |[,.!]|$))",
    r"\bno need (?:for|to keep) backwards?[ -]compat",
)
IMPLIED_INSTRUCTION = (
    rf"{OPENING}we(?:'re| are)? us(?:e|ing) {_BARE}(?:\S+ ){{1,2}}(?:here\b|(?:here )?not {_BARE})"
    rf"|{OPENING}(?:we )?use {_BARE}\S+(?: \S+)?,? (?:and )?not {_BARE}\S+(?: \S+)?$",
    rf"{_CLAUSE}we (?:only (?:do|use|ship|allow|support|deploy|release|merge|write)|{_NOT} (?:do"
    rf"|write|commit|mock|squash|rebase|ship)) {_BARE}(?!now|yet|once)\w",
    rf"\b(?:i(?:'ve)?(?: already)? told you|how many times|for the last time|again(?=[,:]))"
    rf".{{0,30}}?\b(?:no {_PLURAL}|(?:not to|{_NOT}|to stop) \w+ {_BARE}\w"
    r"|to (?:always|never|use))",
    rf"\b(?:is|are|go(?:es)?) (?:always|never) .{{1,80}}{_HERE}",
    rf"{OPENING}{_HERE},? .{{1,40}} always\b",
    r"\b(?:we|you)(?:'re| are| should(?: be)?) us(?:e|ing) .{1,80}"
    r"\b(?:everywhere|wher?ever (?:we can|possible))",
    rf"{OPENING}you (?:can|need to|have to|should)(?: \w+ly| just)? (?:(?:check|test|build|lint"
    r"|verify|run) (?:everything|(?:all )?(?:the )?tests) (?:with|via|using)|run) `\w[^`]*`"
    r" (?:to|which|before|for|instead)\b",
    rf"{OPENING}no (?:more )?{_PLURAL} in {_PLURAL}\W*$|{OPENING}no more {_PLURAL}\W*$",
    rf"{OPENING}{_OF_CRAFT}(?:(?:all|every|each|any|no) {_WORDS}|{_PLURAL} ){_SHOULD}",
    rf"{OPENING}{_BARE}{_WORDS}must (?!have\b|be (?:an?|\w+ing)\b)",
    rf"{OPENING}the {_WORDS}must (?:not|stay|remain)\b",
    rf"{OPENING}{_PLURAL} (?:follow (?!below)|belong|go (?:in|into|under|through|next to)\b"
    r"|(?:start|end) with|are .{1,60} everywhere)",
    rf"{OPENING}{_BARE}{_WORDS}(?:is|are) (?:always|never) \w+(?:ed|en|t) (?:in|as|with|by|to) ",
    rf"{OPENING}(?:for (?:all|every|each|any) (?:new )?{_OF_CRAFT}[^,]{{1,40}}, |only (?:use"
    rf"|{_SHIPPING}\w*) )",
    rf"{OPENING}write {_PLURAL} (?:in|as|with|first)\b",
    rf"{OPENING}we (?:write|squash|rebase|review|format|lint|name|version|pin|store|keep|track)\b"
    r"(?! (?:it|getting|\w+ing)\b)",
    rf"{OPENING}to (?:run|build|deploy|release|test|start)\b[^,]{{0,40}}, (?:use|run) `",
    rf"{OPENING}(?:{_NOT} (?!know|think|worry|see|understand|care|bother|get|be\b|do\b|have)\w+"
    rf"|{_NOT} push to|avoid|(?:stop|quit) \w+ing) {_BARE}(?!any\w|yet|now)\w",
    rf"{OPENING}{_NOT} (?:commit (?:the )?\S*[./]\w|{_WORDS}in (?:prod|{_PLURAL}\W*$))",
    rf"{OPENING}(?:use|keep|put|only|no|{_NOT}) .{{0,200}}{_HERE}",
    rf"{OPENING}{_HERE},? (?:we|use|keep|only|no|all|every|{_NOT}|{_PLURAL} )",
    rf"{OPENING}no (?!worries|thanks){_PLURAL}(?: (?:in|on) (?:\w+ ?){{1,3}})?(?:!|,? (?:please"
    r"|ever|allowed)\W*$)",
    rf"{OPENING}(?:whenever|(?:every|any) ?time you|(?:when|if) (?:you )?(?:writ|add|creat|mak"
    r"|commit))(?!\w* the\b)(?:[^,]{1,100}, (?!(?:it|the|i|there)\b)|.{1,100} (?:run|use|add"
    r"|update|make sure|please) )",
    rf"{OPENING}(?:before (?:you )?{_SHIPPING}\w*,? (?:run|make sure|update|check)"
    rf"|(?:run|update) .{{1,80}} before (?:you )?{_SHIPPING}"
    r"|(?:ask|check with|ping|tell)(?: me)?(?: first)? before (?:you |\w+ing))",
    rf"{OPENING}next time,? (?:please |just )?(?:ask|check|use|run|tell|make sure|{_NOT})\b",
    rf"{OPENING}(?:stop \w+ing|i {_NOT} want you (?:to )?\w+) .{{1,80}}\b(?:every|ever|unless)",
    rf"{OPENING}i'?d (?:rather|prefer)(?: that| it if)? you (?:didn'?t|{_NOT}|not) \w+ {_BARE}\w",
    rf"{OPENING}(?:by default|in general|generally|you(?:'re| are) not allowed to)\b",
    rf"{OPENING}keep (?:your )?{_PLURAL} (?:short|small|brief|concise|under|below|simple|focused)",
    r"\b(?:i want|i'd like|i expect) (?:all|every) (?:new )?\w+ (?:\w+ )?to\b",
    r"\bi want .{1,60} (?:everywhere|(?:on|in|for) (?:everything|every|all))\b",
)
IMPLIED_PREFERENCE = (
    rf"{OPENING}(?:prefer |i (?:really )?(?:{_NOT} )?(?:like|love) {_BARE}\w)",
    r"\bi'?d (?:rather (?:use |(?:have|see|get) .{1,100} than )|prefer (?:it if )?you use)",
    rf"{OPENING}(?:i'?m an? \S+ (?:user|person|fan)\b|call me {_BARE}\w+\W*$)",
    rf"{OPENING}(?:answer|reply|respond|talk|speak)(?: to me)? in \w+(?:ish|an|ch|ese)\b",
)
FACT = (
    rf"{_CLAUSE}(?:note that|heads[ -]up)\b",
    r"^(?:fyi|reminder|just so you know)\b|^(?:note|nb): ",
    rf"{OPENING}(?:(?:my|our) (?:[\w-]+ ){{0,2}}|the (?:\w+ )?(?=database|db|framework|orm))"
    rf"{_SETTING} is {_NOT_A_VALUE}(?:\S+ ){{0,4}}\S+$",
    rf"{OPENING}(?:we|(?:(?:this|the) )?(?:\w+ )?{_PART}|our [\w-]+(?: [\w-]+)?) (?:now |only )?"
    r"(?:(?:uses?|targets?|follows?|supports?) (?!it\b|too|an? lot|so |way|up|th[ia]|\d+ ?[gm%])"
    r"|deploys? (?:to|on|with|via|from|every)|hosts? |runs? on (?!start|my)|talks to"
    r"|releases? (?:on|every))",
    rf"{OPENING}(?:i use \S+ (?:as my|for (?:all|every))|\w+ (?:owns|maintains) the )",
    rf"{OPENING}the (?:deadline (?:for (?:\w+ ){{1,3}})?is |\w+ command is `)",
    rf"{OPENING}we(?:'re| are) (?:(?:now )?using|an? \S+ shop|(?:now )?on \w+ v?\d)",
    rf"{OPENING}we have (?:\S+ ){{1,4}}(?:endpoint|server|instance|mirror|registry) "
    rf"(?:at |on (?:port )?|\(){_VALUE}",
    rf"{OPENING}(?:[\w-]+ ){{1,5}}(?:listens on|lives? (?:in|at|under)|runs on (?:port )?{_VALUE}"
    r"|(?:is|are) (?:now )?(?:hosted|deployed|stored|kept|owned|pinned|written|built|managed|run"
    r"|maintained|generated) (?:on|in|at|to|by|with|from|via)\b)",
    rf"{OPENING}(?:[\w-]+ ){{0,4}}{_SETTING} (?:(?:is|(?:has )?(?:changed|moved) to) "
    rf"(?:now |actually )?(?:at |on )?(?:port )?{_VALUE}|is (?:called|named) )",
    rf"{OPENING}(?!(?:i|we|it|you)\b)(?:[\w-]+ ){{1,3}}(?:(?:has )?moved (?:from \S+ )?to"
    rf"|is now (?:on|at)) (?:port )?{_VALUE}",
    rf"{OPENING}(?!(?:it|that|this)\b)(?:[\w-]+ ){{1,3}}is on (?:port )?\d{{4,5}} now\b",
    r"^[a-z][\w -]{2,30} (?:==|means) (?:[a-z]+ ){4}|^by \S+(?: \S+)? (?:we|i) mean\b",
)
# Signs that a sentence is about the moment: it points at something, reports, or complains.
SITUATED = (
    r"\b(?:this|these|those)\b(?! (?:project|repo|codebase|team))|\b(?:in there|today|again(?![,:])"
    r"|still|but first)\b",
    # In "we use pnpm here" it means the project, and after a comma it belongs to a reason.
    rf"^(?!{OPENING}we(?:'re| are)? us\w+ \S+ here(?:,? not |\W*$)){OPENING}[^,]*\bhere\b",
    r"^(?:\S+ ){0,3}it\b(?! is\b)|\b(?:for|in|of|as|with|to|on) (?:it|that)\b|#\d|\bline \d",
    r"\bi(?:'ve| have)? (?:just|think|ran|(?!picked|adopted|need|changed my)\w+ed)\b|\bwhy\b",
    r"\b(?:fail(?:s|ed|ing)|crash(?:es|ed|ing)|broken?|wrong|seems?|looks|the (?:bug|error|problem"
    r"|issue)|is (?:red|down|slow)|(?:n'?t|not) work\w*|no (?:errors|results|changes|tests)"
    r"|returns \d+|for a (?:sec|second|minute|moment|bit))\b",
)

PLAIN_INSTRUCTION = (
    rf"{_CLAUSE}(?:{_NOT}(?! (?:know|think|worry|see|understand))|avoid|make sure|only|use|leave"
    r"|keep(?! going))\b",
    r"(?<!\bi )\b(?:always|never)\b(?! (?:mind|seen|heard))|\bmust(?:n'?t)?\b",
)
