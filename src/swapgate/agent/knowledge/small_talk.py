"""Telling what a message is about from the small talk around it.

Words are compared as written, since stems would take "вернуть" for "верно" and "деление" for "дела".
"""

import re
from itertools import filterfalse

from swapgate.agent.knowledge.words import WORD, Terms, folded

# These may add to a match, and do not make one. A star stands for any ending.
_EVERYDAY = """
    спасиб* спс пасиб* благодар* привет приветик приветствую здравствуй* здрасте здорово хай алло салют добрый добрая
    доброе добрые доброго доброй добра день дня дни денек утро утра утром вечер вечера вечером ночь ночи ночью пока
    свидания встречи связи скорого завтра сегодня вчера ок окей окс ага угу неа ладно хорош* отлично отличн* супер класс
    классн* круто крут крутой ура ясно ясненько понятно понятнее непонятно понял поняла поняли понимаю понимаешь большое
    огромное извин* прости простите прошу прощения беспоко* желаю дела делишки делаешь жизнь поживае* настроение помог
    помогло помогли помогла помоги помогите помочь помощь получилось вышло работает заработало сработало попробую пробую
    вопрос вопросов задать спросить давай давайте продолжим продолжаем продолжай начнем дальше удачи готово готов готова
    верно точно согласен согласна подожди* погоди* жду секунду секундочку минуту минутку минуточку минут момент пару
    снова опять наконец знаю знать думаю подумаю кажется просто совсем немного скоро позже попозже час часа буду будем
    будешь хочу хотел хотела узнать больше нового молодец умница лучший лучшая гений рад рада приятно познакомиться
    пообщаться поболта* поговори* зовут человек живой живая бот робот настоящий вернусь вернулся вернулась пойду пошел
    пошла отойду ухожу спать пора устал устала скучно грустно весело смешно интересно прекрасно замечательно нормально
    норм неплохо плохо жаль увы конечно наверное разобрался разобралась проверю посмотрю гляну перечитаю почитаю учту
    принято договорились правда серьезно ого вау ой эх хм ммм ах ох хах* аха* лол погода анекдот шутк* пошути любезн*
    выручил* ответил* объяснил* объясняешь слушай слушаю прав права нравится люблю обожаю счастливо бывай увидимся друг
    друзья дружище брат бро ребята коллеги всем принял приняла полезно занимаешься туда давно виделись слышно бежать
    бегу побежал* чай кофе обед отдох* отдыха* выспал* страшного порядке ошибся ошиблась отстань хватит достаточно тупой
    глупый умный милый мило кайф огонь обязательно именно действительно вроде вполне ничо чо че щас спокойной
    thanks thank thx ty cheers appreciate* grateful hi hello hey hiya howdy yo greetings bye goodbye welcome good
    morning afternoon evening night ok okay k alright yes yeah yep yup nope nah sure great cool nice fine perfect
    awesome amazing wonderful excellent brilliant fantastic lovely neat lot much many sorry apologies pardon oops see
    later got gotcha understood understand help helped helps helpful useful works worked now question questions ask all
    right sense makes never mind nevermind try again one more thing things wait second sec minute minutes moment hour
    bit best bad wrong really well think know let lets go going doing back done today tonight tomorrow yesterday day
    time next up else anything nothing something everything everyone still soon talk chat meet glad happy pleasure mate
    buddy friend guys man dude folks lol lmao haha* hehe* hmm* wow oh ah uh um huh ugh yay brb im am like love sounds
    looks seems feel feeling tired bored funny interesting joke weather bot robot human person real alive give clear
    exactly indeed agree agreed true correct totally absolutely definitely maybe guess enough worries fair ready start
    continue keep way gotta gonna sleep lunch anyone someone new didn doesn isn wasn d course coffee tea bunch ton
    million kindly kind thanking dear sir madam pal bro sweet smart stupid dumb silly noted roger certainly actually
    quite pretty super though anyway anyways ever fun life luck
""".split()
_WHOLE = frozenset(_EVERYDAY)
_BEGINNINGS = tuple(word[:-1] for word in _EVERYDAY if word.endswith("*"))

# The end of a clause that is no question.
_END = r"(?=[ ]*(?:[^\w ?'’-]|$))"
# The rest of a short clause. People leave out commas, so it must hold nothing that opens a request.
_REST = (
    r"(?:[ ]+(?!(?:а|но|как\w*|что|где|когда|почему|зачем|сколько|можно|хочу|нуж\w+|у|\w+жи(?:те)?"
    rf"|but|how|what|where|when|why|which|can|could|i|my|need)\b)[\w'’-]++){{1,4}}{_END}"
)
# Set phrases, whose nouns are no subject either.
_FORMULA = re.compile(
    rf"""\b(?:
        (?: спасибо | спс | благодарю | извини(?:те)? | прости(?:те)? ) (?:\ \w+){{0,2}}? \ за {_REST}
        | (?: thanks | thank\ you | thx | sorry | apologies ) (?:\ \w+){{0,2}}? \ (?:for|to|about) {_REST}
        | (?: enjoy\ (?:your|the) | have\ a\ (?:good|nice|great|lovely|wonderful) | поздравляю ) {_REST}
        | (?: хорош(?:его|их|ей) | приятн(?:ого|ых|ой) | удачн(?:ого|ых|ой) | спокойной ) \ \w+ {_END}
        | (?: (?:отличн|хорош|классн|прекрасн)\w+ | good | great | nice | excellent | well )
          \ (?:работа|ответ|совет|идея|объяснение|job|work|answer|advice|idea|point|luck|explanation|stuff) {_END}
        | с\ (?:праздником|новым\ годом|днем\ рождения|наступающим) | сколько\ (?:сейчас\ )?времени\W*$
        | времени\ суток | тебя\ (?:создал|сделал)\w* | (?:made|built|created|catch)\ you | long\ time\ no\ see
        | (?:нет|без)\ проблем | happy\ (?:new\ year|birthday|holidays|\w+day) | merry\ christmas
        | (?:no|not\ a)\ problem | take\ care {_END} | (?:hold|hang)\ on | let\ me\ \w+ | your\ name\W*$ | you\ rock
    )""",
    re.VERBOSE,
)
# An everyday word may be the very thing that is asked about: "что такое класс", "what does try do".
_ASKED_ABOUT = re.compile(
    r"(?:\b(?:что так(?:ое|ие)|что (?:значит|означает|делает)|зачем|для чего|как работает|(?:объясни|расскажи)\w* про"
    r"|how (?:to|does|do i|can i)|what (?:does|is an?|is(?= \w+\W*$)(?! up| new))|explain|tell me about) |`)(.*)"
)


def subject_of(message: str, terms: Terms) -> set[str]:
    """The terms that say what a message is about. Small talk has none."""
    text = _FORMULA.sub(" ", folded(message))
    asked = _ASKED_ABOUT.search(text)
    words = {*filterfalse(_is_everyday, WORD.findall(text)), *WORD.findall(asked[1] if asked else "")}
    # As written, since capitals split `readFile`.
    return set(terms.of(" ".join(word for word in WORD.findall(message) if folded(word) in words)).split())


def _is_everyday(word: str) -> bool:
    return word in _WHOLE or word.startswith(_BEGINNINGS) or (word.isdigit() and len(word) < 3)
