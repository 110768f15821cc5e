"""The Russian and English words that small talk is made of."""

# Words of politeness and feeling. They are compared as written, since stems would take "вернуть" for "верно" and
# "деление" for "дела". A star stands for any ending.
EVERYDAY = """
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

# Words that any long text holds, whatever its subject. They are compared by stem, so one is left out if its stem
# is also a subject's, as "дать" shares that of "дата".
GENERAL = """
    быстро быстрый медленно длинный короткий рано поздно позднее давно недавно часто редко всегда никогда иногда обычно
    сразу вдруг скорее вовремя время времени неделя месяц год лет выходные понедельник вторник четверг пятница суббота
    воскресенье перерыв конец начало начать закончить закончим хватать первый второй третий последний следующий прошлый
    другой каждый любой целый весь всей всю один одна два две три пять десять много мало больше меньше немало несколько
    чуть слишком столько настолько самый сама сами свои своя свою своего свое легко легкий сложно сложный трудно трудный
    тяжело проще простой большой маленький старый новый важно важный главное нужный полный свободный занят занятой
    любимый приятный странно странный страшно обидно забавно красивый красиво честно реально правильно неправильно лучше
    хуже ужасно возможно похоже особенно вместе рядом далеко вперед обратно назад домой дома никто ничто никак нигде
    нибудь кое некоторые однако хотя зато поэтому пусть разве неужели впрочем словно будто кстати кроме после перед
    между около идти иду идет идем шел пришел пришла приду прийти приходить пройти прошел прошли прошло уйти ушел
    уходить отходить отошел зайти зашел заглянуть сходить схожу ходить ехать еду сидеть сижу встать встало лежать жить
    живу стать стало стал оказаться оказалось казаться осталось случиться бывать иметь имею вижу видно увидеть смотреть
    посмотреть слышать услышать слушать читать прочитать писать написать напишу говорить сказать скажу рассказать
    спрашивать отвечать ответ звучать повторить думать подумать знать знал понять понимать помнить вспомнить запомнить
    забыть забуду забыл верить надеяться надеюсь ожидать ждать чувствовать бояться любить нравиться хотеть мочь смочь
    смог уметь стараться пытаться пробовать успеть справиться разобраться выяснить заметить сделал взять беру брать дай
    дал держать держу оставить оставим найти нашел продолжать заниматься объяснять спасти место вещь штука случай смысл
    мысль идея внимание замечание слово разговор мнение причина разница сторона очередь порядок люди мир голова рука
    глаз сила душа сердце семья мама папа дети
    quick quickly fast slow slowly long short early late lately recently often always sometimes usually already yet once
    twice ago finally eventually meanwhile week weekend month year monday tuesday wednesday thursday friday saturday
    sunday end begin finish stop first last other another same different each every any both either whole half two three
    five ten few little less least most enough several such only even almost nearly rather own further else myself
    yourself itself easy easier easily hard harder simple simpler difficult tough big small huge old young important
    main full free busy favourite favorite strange weird odd sad afraid beautiful honest honestly real better worse
    worst terrible awful possible probably perhaps obviously especially together alone near far away around home off out
    over down through after before while until since because if without also however anybody somebody nobody everybody
    somewhere anywhere whatever go goes went gone come came left head walk run sit stay live become happen turn get gets
    getting take took taken make made give gave given put keep kept bring hold let set use having being doing couldn
    wouldn shouldn haven hasn aren won may might must shall see saw seen look watch hear heard listen read write wrote
    say said speak spoke told call answer reply repeat mean meant think thought know knew known learn remember forget
    forgot believe hope wish expect suppose guess wonder imagine feel felt enjoy prefer hate miss care matter try tried
    figure solve notice check ignore find found save stuck clear follow point place part side case stuff idea reason
    word conversation story opinion fact trouble trick mistake people world hand eye brain heart family mother father
    kid
"""
