"""Cues in other languages.

Each group has a line for Chinese, Japanese and Korean, one for Russian, and then Spanish,
Portuguese, Italian, French and German.
"""

NOTE = (
    r"记住|記住|请记得|别忘了|覚えて(?!い[なまる])|기억해",
    r"\b(?:запомни|имей в виду)",
    r"\b(?:recuerda|ten en cuenta|lembre|ricorda|souviens-toi|retiens|n'oublie pas|merke? dir"
    r"|denk daran)",
)
DECISION = (
    r"我们决定|决定(?:使|采)?用|我们选(?:了|择|用)|決定|ことにし|に決め|を採用|기로 (?:했|결정"
    r"|하자)",
    r"\b(?:мы (?:решили|выбрали|договорились)|решено)",
    r"\b(?:decidimos|hemos (?:decidido|elegido)|elegimos|escolhemos|abbiamo (?:deciso|scelto)"
    r"|(?:avons|on a) (?:décidé|choisi)|haben (?:uns .{0,80})?(?:entschieden|beschlossen))",
)
INSTRUCTION = (
    r"从现在|從現在|今后|以后(?:.{0,10}都|请|不|别|要|一律)|永远不|一律|请始终|一定要|务必|今後"
    r"|これからは|必ず|絶対に|앞으로|반드시|절대",
    r"\b(?:отныне|впредь|с этого момента|никогда не \w+[йиь](?:те)?\b)",
    r"\b(?:a partir de (?:ahora|agora)|de ahora en adelante|d'ora in poi|désormais|dorénavant"
    r"|à partir de maintenant|ne jamais|ab (?:jetzt|sofort)|in zukunft|bitte (?:immer|nie))",
)
PREFERENCE = (
    r"我(?:更|比较|不)?喜欢|我偏好|我习惯|好みです|が好き|선호",
    r"\bпредпочитаю",
    r"\b(?:prefiero|prefiro|preferisco|je préfère|ich bevorzuge)",
)

IMPLIED_DECISION = (
    r"改用|统一(?:使)?用|にします|に統一",
    r"\b(?:будем использовать|переходим на)",
    r"\b(?:vamos (?:a )?usar|usaremos|useremo|on (?:va utiliser|part sur)|wir nehmen)\b",
)
IMPLIED_INSTRUCTION = (
    r"始终|不要(?:使)?用|禁止|常に|항상",
    r"\bвсегда \w+[йи](?:те)?\b",
    r"^(?:\w+ ){0,2}(?:siempre|nunca|sempre|toujours|immer|niemals)\b(?! (?:noch|la|le|el|pas)\b)",
)
FACT = (
    r"(?:我们|项目)(?:使)?用|(?:端口|地址|版本|数据库)(?:现在)?(?:是|改[为成])|を使(?:います"
    r"|っています)|사용합니다",
    r"\bмы используем",
    r"\b(?:usamos|utilizamos|usiamo|on utilise|nous utilisons|wir (?:verwenden|nutzen|benutzen))\b",
)
SITUATED = (
    r"失败|报错|出错|失敗|エラー|실패|오류",
    r"\b(?:падает|ошибк)",
    r"\b(?:falla|falha|fallisce|échoue|erreur|fehler|mismo|mesmo)\b",
)

PLAIN_INSTRUCTION = (
    r"不要|不能|不许|不准|必须|只能|以后|(?<![区特分识级类])别|ない(?:で|こと|よう)|べき|지 ?마"
    r"|말고|해야",
    r"\b(?:нельзя|всегда|никогда|только|обязательно|не \w+[йи](?:те)?\b)",
    r"\b(?:no (?:uses|toques|cambies|borres|hagas|modifiques|añadas)|siempre|nunca|sempre|debes?"
    r"|[eé]vit[ae]z?|não \w+[ae]\b|non \w+[aei]re\b|ne (?:\w+ )?(?:pas|rien)|n'\w+ pas|pas de"
    r"|jamais|toujours|il faut|niemals|nie|immer|nicht|keine?n?|muss|müssen)\b|^(?:sin|sem|senza"
    r"|sans|ohne) ",
)
