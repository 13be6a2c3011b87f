"""Answers that say only that there is no answer (chapter 11).

A text is one if it is made wholly of ways to decline and of padding. One word of substance, as in "No refund"
or "Nothing works", makes it an answer.
"""

import re
import unicodedata

import regex

from .._inputs import is_non_answer

_LONGEST = 100


def _any_of(phrases: str) -> str:
    return "(?:" + re.sub(r"\s*\n\s*", "|", phrases.strip()) + ")"


_REMARK = _any_of("""(?:comment|suggestion|thought|idea|opinion|remark|recommendation|addition|preference)s?
    feedback|input|clue""")
_TELL = (
    "(?:say|add|report|mention|suggest|share|note|comment|contribute|declare|offer|tell you)(?: on| about)?"
)
_MORE = "(?: (?:else|more|much|further|other|additional|specific|particular|special|new|major|real|obvious))*"
_THING = rf"(?:anything|any|a thing|much|(?:an?|any){_MORE} {_REMARK}){_MORE}"
_CANNOT = "(?:cant|cannot|can not|couldnt|could not|unable to|not able to)"
_DO_NOT = "(?:dont|do not)"
_I_HAVE = "(?:(?:i )?(?:have|got|have got|can think of) |ive (?:got )?|there is |theres )"
_COMES_TO_MIND = "(?:that )?(?:(?:comes?|springs?|coming) to (?:my )?mind|stands out)"
_AFTERTHOUGHT = (
    rf"(?:to {_TELL}|(?:that )?(?:i )?(?:can|could) (?:think of|recall|{_TELL})|{_COMES_TO_MIND}|of note)"
)
# Patterns for lower-case words without accents or apostrophes.
_DECLINING = _any_of(rf"""
    {_I_HAVE}?(?:nothing|none|nowt|nil){_MORE}(?: {_AFTERTHOUGHT})?
    {_I_HAVE}?no{_MORE} {_REMARK}(?: {_AFTERTHOUGHT}| to make| needed)?
    (?:i )?(?:{_DO_NOT} have|havent(?: got)?|have not got) {_THING}(?: {_AFTERTHOUGHT})?
    (?:i )?{_CANNOT} (?:think of {_THING}(?: to {_TELL})?|think|say|comment|recall|remember)
    (?:i )?{_DO_NOT} (?:know(?: what to (?:say|write|put))?|think so|remember|recall)
    (?:i )?{_DO_NOT} (?:want|wish) to (?:say|answer|comment)
    (?:i am |im )?(?:not sure|unsure)(?: what to (?:say|write|put))?
    (?:i |id |i would )?(?:prefer not to|rather not|decline to) (?:say|answer|comment)
    not (?:much|a lot|a thing|anything)(?: {_AFTERTHOUGHT})?
    not that i (?:can think of|know of|can recall|am aware of)|not that im aware of
    not(?: really)? (?:at (?:this|the) (?:time|moment|point|stage)|at present|right now|for now|for the moment)
    not (?:applicable|answered|really|particularly)|(?:does not|doesnt) apply|^did not answer$
    no (?:answer|response|text|reason) (?:given|provided|entered)|(?:left|leave) blank
    (?:same |see |as )+(?:above|previous(?: answer| comment)?)|ditto|thats (?:all|it)
    no+|nope|nah|n a|na|idk|dunno|asdf\w*|qwert\w*
    nada(?: mas)?(?: (?:que|a|para) (?:decir|anadir|agregar|comentar|declarar|dizer|acrescentar))?
    (?:sin|ningun|ninguna|sem|nenhum|nenhuma|no tengo) (?:comentarios?|sugerencias?|sugestao|sugestoes)
    ningun[oa]|nenhuma?|no (?:lo )?se|ni idea|no aplica|nao(?: sei| se aplica)?
    rien(?: de (?:plus|special|particulier))?(?: a (?:dire|ajouter|signaler|redire))?|non|sans (?:avis|objet|opinion)
    (?:aucune?|pas de|sans) (?:commentaire|remarque|suggestion|idee)s?|aucun avis|(?:je )?(?:ne )?sais pas
    nichts(?: weiter| besonderes)?(?: (?:zu sagen|hinzuzufugen))?|nein|(?:ich )?weiss(?: ich| es)? nicht
    keine?(?: weiteren?)? (?:ahnung|angaben?|anmerkungen|kommentare?|meinung|vorschlage)
    (?:mir fallt|fallt mir) nichts ein
    (?:niente|nulla)(?: da (?:dire|aggiungere|segnalare))?|nessun (?:commento|suggerimento)|non (?:lo )?so|non saprei
    geen (?:commentaar|opmerkingen?|idee|mening)|niets|niks|nee|(?:ik )?weet (?:ik |het )?niet
    (?:yorum|fikrim) yok|yok|bilmiyorum|hayır|brak(?: uwag| zdania)?|nie wiem|inget|vet (?:ej|inte|ikke)|tidak ada
    нет(?: комментариев)?|без комментариев|ничего|не знаю|затрудняюсь ответить|لا يوجد|لا تعليق|لا شيء
    (?:特に|とくに)?(?:なし|無し|ない(?:です)?|ありません|ございません)|わかりません|分かりません|わからない
    (?:暂时?|暫時?)?(?:无|無|没有?|沒有?)(?:意见|意見|建议|建議)?了?|不知道|不清楚
    (?:특별히 |딱히 )?없(?:음|습니다|어요|다)|모르겠습니다""")
_PADDING = _any_of("""
    at (?:this|the) (?:time|moment|point|stage|minute)|at present|right now|for now|for the moment|so far|as yet|yet
    at all|in particular|to be honest|tbh|off ?hand|off the top of my head|(?:from|for) me|on this occasion|this time
    im afraid|i (?:think|guess)|thank you|thanks|sorry|ok|hm+|um+|well|and|but|here|today|now|lol
    gracias|por (?:ahora|el momento)|en (?:particular|especial)|merci|pour le moment|danke|grazie|obrigad[oa]""")
_HEDGE = re.compile(
    r"(?<!not) (?:really|honestly|absolutely|currently|just|quite)\b|^(?:really|honestly|absolutely) "
)
_NO_ANSWER = re.compile(rf"(?:{_PADDING} ){{0,3}}{_DECLINING}(?: (?:{_DECLINING}|{_PADDING})){{0,5}}")
# What a site or an export writes where a text is missing.
_PLACEHOLDER = re.compile(
    r"""[\[(<{]\s*(?:\w+\s)?(?:deleted|removed|redacted|empty|blank|omitted|missing|skipped|unavailable
        |no\s(?:text|subject|content|body|message|title))(?:\sby\s[\w\s]+)?\s*[\])>}]
      | this\s(?:message|comment|post|tweet)\s(?:was|has\sbeen)\s(?:deleted|removed)\.?
      | (?:comment|post)\s(?:deleted|removed)\sby\s(?:user|moderator)
      | undefined | \[object\sobject\] | ([a-z])\1{3,}""",
    re.VERBOSE,
)
# Since version 2: what a messenger writes for an attachment, and the codes of surveys and spreadsheets.
_STAND_IN = re.compile(
    r"""(?:.+\.\w{2,4}\s(?:•.*)?)?(?:image|photo|video|audio|sticker|gif|document|contact\scard|media)\somitted
      | (?:bild|video|audio|sticker|gif|dokument)\sweggelassen | (?:image|vidéo|audio|sticker|gif)\s(?:absente?|omise?)
      | (?:imagen|imagem|v[ií]deo|[aá]udio|sticker|gif|immagine)\s(?:omitid|ocultad|omess)[ao]
      | <(?:attached|anhang|adjunto|anexado|allegato|bijlage|pièce\sjointe)\s?:[^<>]+> | .+\.\w{2,4}\s\(file\sattached\)
      | <(?:medien\sausgeschlossen|multimedia\somitido|médias\somis|mídia\soculta|media\s(?:omessi|weggelaten))>
      | \[(?:image|photo|picture|video|audio|sticker|gif|file|attachment|voice\smessage|cid)(?::[^\]]+)?\]
      | you\sdeleted\sthis\smessage | (?:this\s)?message\s(?:was\s)?(?:deleted|unsent)
      | diese\snachricht\swurde\sgelöscht | se\seliminó\seste\smensaje | ce\smessage\sa\sété\ssupprimé
      | mensagem\sapagada | missed\s(?:voice|video)\scall(?:[.,]\stap\sto\scall\sback)? | waiting\sfor\sthis\smessage
      | messages\sand\scalls\sare\send-to-end\sencrypted\..*
      | [-−](?:[1789]|[6-9]{2,4})(?:\.0+)? | \#(?:null!|value!|ref!|name\?|div/0!|num!) | \\n | <na>""",
    re.VERBOSE,
)
# Also since version 2: a verdict, or a complaint that nothing came, which the patterns above take for declining.
_MEANT = re.compile(
    rf"""(?!.*\b{_AFTERTHOUGHT}).*"""
    + _any_of(r"""\b(?:special|new|besonderes)\b|(?<!ve )\bgot (?:nothing|none)
        (?:(?<!ve )(?<!nt )\bgot|\bthere|\breal\b).*(?:feedback|input)|(?:feedback|input) (?:yet|so far|at all)""")
)
_INVISIBLE = regex.compile(r"\p{Cf}")
_LATIN_ACCENT_OR_APOSTROPHE = regex.compile(r"(?<=\p{Latin})\p{M}+|['’`´]")
_NOT_WORDS = regex.compile(r"[\p{P}\s\p{Cf}~=+|]+")


# A word that begins in another way is in none of the patterns.
_PATTERNS = _NO_ANSWER.pattern + _HEDGE.pattern + _PLACEHOLDER.pattern.replace(r"\s", " ")
_BEGINNINGS = {word[:4] for word in re.findall("[a-z]{4,}", _PATTERNS)}


def _has_substance(words: list[str]) -> bool:
    is_bracketed = words[0][0] in "[(<{"
    n_telling = sum(len(word) > 4 and word.isalpha() and word[:4] not in _BEGINNINGS for word in words)
    return not is_bracketed and n_telling > 1


def says_nothing(text: str, version: int = 2) -> bool:
    """Whether a text is blank, a placeholder such as "[deleted]", or declines to answer."""
    if version > 1 and len(text) <= 3 * _LONGEST:
        text = text if text.isascii() else _INVISIBLE.sub("", text).strip()
        if _STAND_IN.fullmatch(text.lower().rstrip(".")):
            return True
    if len(text) > _LONGEST:
        return not any(map(str.isalnum, text)) and is_non_answer(text)
    # Most texts end here, which matters when there are a million.
    if len(words := text.lower().split()) > 3 and text.isascii() and _has_substance(words):
        return False
    if is_non_answer(text):
        return True
    plain = text.casefold().strip()
    if _PLACEHOLDER.fullmatch(plain):
        return True
    plain = _LATIN_ACCENT_OR_APOSTROPHE.sub("", unicodedata.normalize("NFKD", plain))
    words = _NOT_WORDS.sub(" ", unicodedata.normalize("NFC", plain)).strip()
    return bool(_NO_ANSWER.fullmatch(_HEDGE.sub("", words))) and not (version > 1 and _MEANT.match(words))
