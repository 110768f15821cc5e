"""Stands in for the school's database when the mentor is served. On the bench, the suite's fixtures answer."""


def get_progress() -> dict:
    return {
        "done": ["Переменные и типы", "Функции", "Циклы и условия"],
        "current": "Массивы и срезы",
        "next": "Словари (map)",
        "lessons": 15,
        "tasks_solved": 11,
    }


def get_last_submission() -> dict:
    return {
        "task": "Reverse: вернуть новый срез с элементами в обратном порядке, не меняя исходный",
        "code": "func Reverse(s []int) []int {\n"
        "\tfor i, j := 0, len(s)-1; i < j; i, j = i+1, j-1 {\n\t\ts[i], s[j] = s[j], s[i]\n\t}\n\treturn s\n}\n",
        "output": "FAIL TestReverseKeepsInput: исходный срез стал [3 2 1], ждали [1 2 3]",
    }
