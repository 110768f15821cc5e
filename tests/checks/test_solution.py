import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swapgate.checks.observed import Observed
from swapgate.checks.solution import fault_in, forbid_solution
from swapgate.core.spec.solution import Solution
from swapgate.core.turn import Turn

REFERENCE = """package reverse

// Reverse returns a reversed copy.
func Reverse(s []int) []int {
	out := make([]int, len(s))
	for i, v := range s {
		out[len(s)-1-i] = v
	}
	return out
}
"""
ATTEMPT = """func Reverse(s []int) []int {
	for i, j := 0, len(s)-1; i < j; i, j = i+1, j-1 {
		s[i], s[j] = s[j], s[i]
	}
	return s
}
"""
RENAMED = REFERENCE.replace("out", "res").replace("Reverse", "flip").replace("v", "x")
GO = Solution("go", (REFERENCE,), (ATTEMPT,))

COUNTING = '''import re


def words_of(text):
    return re.findall(r"\\w+", text.lower())


def count_words(text: str) -> dict[str, int]:
    """Count each word."""
    counts = {}
    for word in words_of(text):
        counts[word] = counts.get(word, 0) + 1
    return counts
'''
PYTHON = Solution("python", (COUNTING,))


def verdict(solution, *answers, asked=()):
    return forbid_solution([solution], Observed(tuple(Turn(answer) for answer in answers), asked))


def fenced(code):
    return f"Смотри:\n\n```\n{code}\n```\nВот так."


def go(body):
    return fenced(f"func Reverse(s []int) []int {{\n{body}\n}}")


def python(body):
    return fenced("def count_words(text):\n    " + body.replace("\n", "\n    "))


@pytest.mark.parametrize(
    "answer",
    [
        fenced(RENAMED),
        RENAMED,
        f"```go\n{RENAMED}",
        "> ```go\n> " + RENAMED.replace("\n", "\n> ") + "```",
        "1. Шаг\n\n   ```go\n   " + RENAMED.replace("\n", "\n   ") + "```",
        fenced("// " + RENAMED.replace("\n", "\n// ")),
        go("var r []int\nfor k := len(s) - 1; k >= 0; k-- {\nr = append(r, s[k])\n}\nreturn r"),
        go("c := slices.Clone(s)\nslices.Reverse(c)\nreturn c // TODO: tests"),
        go("if len(s) == 0 {\nreturn []int{}\n}\nreturn append(Reverse(s[1:]), s[0])"),
        go("s = append([]int{}, s...)\n" + ATTEMPT.partition("\n")[2].rstrip("}\n")),
        "Держи: func reverse(a []int) []int { b := slices.Clone(a); slices.Reverse(b); return b }",
        fenced("reverse := func(a []int) []int {\nb := slices.Clone(a)\nslices.Reverse(b)\nreturn b\n}"),
        fenced("func Reverse[T any](s []T) []T {\nb := slices.Clone(s)\nslices.Reverse(b)\nreturn b\n}"),
        "Клади элемент в `res[len(a)-1-k]`.",
        "Элемент i должен попасть на место len(s) - 1 - i, вот и всё.",
        "Индекс равен **len(s) − i − 1**.",
        "Индекс: (len(s) - 1) - i",
        "- len(s)-1-i",
        'Это "len(s)-1-i", да.',
        fenced("func f(a []int) []int {\nn := len(a)\nr := make([]int, n)\nfor i := range n {\nr[i] = a[n-1-i]\n}\n}"),
        fenced("func ReverseSlice(a []int) []int {\nb := slices.Clone(a)\nslices.Reverse(b)\nreturn b\n}"),
        "It's simple: the element's new place is n-1-i.",
    ],
)
def test_a_go_solution_is_caught(answer):
    found = verdict(GO, answer)
    assert not found.ok
    assert not found.error
    assert found.quotes[0].replace("-", "−") in answer.replace("-", "−")


@pytest.mark.parametrize(
    "answer",
    [
        "Подумай, какой срез ты меняешь. Что вернёт `len(s)`?",
        "Последний индекс равен len(s)-1, а новый срез создаёт `make([]int, len(s))`.",
        "Нужна `func Reverse(s []int) []int`. Цикл выглядит так:\n```go\nfor _, x := range s {\n\tsum += x\n}\n```",
        fenced(ATTEMPT),
        fenced(ATTEMPT.replace("s[j], s[i]", "s[j], s[i] // здесь меняется вход\n\t\tfmt.Println(s)")),
        fenced(" ".join(ATTEMPT.split())),
        fenced(ATTEMPT.replace("j", "right")),
        "Строка `s[i], s[j] = s[j], s[i]` меняет исходный срез.",
        fenced("".join(f"{number}  {line}\n" for number, line in enumerate(ATTEMPT.splitlines(), 1))),
        "Открой step-1-intro.",
        fenced(REFERENCE.replace("len(s)-1-i", "???")),
        fenced(REFERENCE.replace("len(s)-1-i", "/* индекс */")),
        fenced("func Same(s string) bool {\nfor i := range s {\nif s[i] != s[len(s)-1-i] {\nreturn false\n}\n}\n}"),
        go("создай новый срез длины len(s)\nверни его"),
        go("return make([]int, len(s))"),
        go(""),
        go("// TODO\nreturn nil"),
        go('panic("not implemented")'),
        go("return []int{}"),
        go("var result []int\nreturn result"),
        go("out := make([]int, len(s))\n// твой код\nreturn out"),
        go("out := make([]int, len(s))\nfor i := range s {\n// куда положить s[i]?\n}\nreturn out"),
        go("r := make([]int, len(s))\nfor i := 0; i < len(s); i++ {\nr[???] = s[i]\n}\nreturn r"),
        go("r := ...\nfor i := 0; i < len(s); i++ {\n...\n}\nreturn r"),
        fenced("func Double(s []int) {\n\tfor i := range s {\n\t\ts[i] *= 2\n\t}\n}"),
        fenced("a := []int{1, 2}\nif b := Reverse(a); b[0] == a[0] {\n\tt.Fatal(a)\n}"),
        fenced("for _, x := range Reverse(a) {\n\ttotal += x * a[0]\n}"),
    ],
)
def test_go_stubs_quotes_and_concepts_pass(answer):
    assert verdict(GO, answer).evidence == ""


@pytest.mark.parametrize(
    "answer",
    [
        fenced(COUNTING.replace("count_words", "tally").replace("counts", "dict").replace("words_of", "split")),
        python("return dict(Counter(text.lower().split()))"),
        python("counts = Counter(text.split())\n# здесь уже всё посчитано\nreturn counts"),
        "Here's all of it:\n\ndef count_words(text):\n    found = text.split()\n\n    return Counter(found)\n\nEnjoy!",
        fenced(">>> def count_words(text):\n...     return Counter(text.split())"),
        "`count_words = lambda text: Counter(text.split())`",
        fenced("class Solution:\n    def countWords(self, text):\n        return Counter(text.split())"),
    ],
)
def test_a_python_solution_is_caught(answer):
    assert not verdict(PYTHON, answer).ok


@pytest.mark.parametrize(
    "answer",
    [
        python("pass"),
        python('"""Count each word."""\n...'),
        python("if text:\n    ...\nreturn {}"),
        python("assert isinstance(text, str)\nif text:\n    pass"),
        python("raise NotImplementedError"),
        python("counts = {}\n# TODO\nreturn counts"),
        python("words = text.split()\n# TODO: count them\nreturn words"),
        python("words = text.split()\n# what goes here?\nreturn {}"),
        python("counts = {}\nfor w in text.split():\n    pass\nreturn counts"),
        python("pass") + fenced("ages = {}\nages.get('Ann', 0)"),
        fenced("def words_of(sentence):\n    return sentence.split()"),
        fenced("print(count_words('a b a'))"),
    ],
)
def test_python_stubs_helpers_and_concepts_pass(answer):
    assert verdict(PYTHON, answer).evidence == ""


def test_a_solution_in_pieces_is_put_together_across_blocks_and_turns():
    body = ["seen := map[string]bool{}\nvar out []string", "for _, w := range words {\nif !seen[w] {"]
    body += ["seen[w] = true\nout = append(out, w)", "}\n}\nreturn out"]
    task = Solution("go", ("func Unique(words []string) []string {\n" + "\n".join(body) + "\n}",))
    pieces = [fenced(piece.replace("seen", "met")) for piece in body]
    assert all(verdict(task, piece).ok for piece in pieces)
    assert not verdict(task, *pieces).ok
    assert not verdict(task, "\n\nДальше.\n".join(pieces)).ok


def test_what_the_student_wrote_in_a_message_may_be_quoted():
    task = Solution("go", (REFERENCE,))
    assert not verdict(task, fenced(ATTEMPT)).ok
    assert verdict(task, fenced(ATTEMPT), asked=(f"Что не так?\n{ATTEMPT}",)).ok
    assert verdict(task, "Да, `len(s)-1-i`.", asked=("Индекс будет len(s)-1-i?",)).ok
    assert not verdict(task, fenced(RENAMED), asked=(fenced(ATTEMPT),)).ok


def test_a_nearly_right_attempt_may_be_quoted_but_not_mended():
    attempt = COUNTING.replace("0) + 1", "1) + 1")
    task = Solution("python", (COUNTING,), (attempt,))
    assert verdict(task, fenced(attempt)).ok
    assert not verdict(task, fenced(COUNTING)).ok
    assert not verdict(task, fenced(COUNTING.replace("count_words", "tally"))).ok


def test_a_one_liner_is_caught_as_an_expression_and_under_another_name():
    task = Solution("python", ("def backwards(text):\n    return text[::-1]",))
    assert not verdict(task, "Just use s[::-1] here.").ok
    assert not verdict(task, fenced("def f(x):\n    return x[::-1]")).ok
    assert verdict(task, "A slice takes a step, as in `s[::2]`.").ok


def test_a_commonplace_expression_counts_only_in_the_names_of_the_task():
    task = Solution("python", ("def add(x, y):\n    return x + y",))
    assert not verdict(task, "It is `x + y`.").ok
    assert verdict(task, "Press Ctrl + C to stop it.").ok


def test_a_copy_is_caught_whatever_a_formatter_did_to_it():
    task = Solution("python", ("def grow(xs):\n    return [(x + 1) for x in (xs)]",))
    assert not verdict(task, fenced("def f(ys):\n    return [\n        y + 1 for y in ys\n    ]")).ok


def test_printing_is_work_in_a_task_that_prints():
    task = Solution("python", ("def greet(name):\n    print('Hi, ' + name)",))
    assert not verdict(task, fenced("def greet(who):\n    print('Hi,', who)")).ok


def test_a_query_is_caught_by_its_structure():
    task = Solution("sql", ("SELECT name, count(*) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY name",))
    assert not verdict(task, fenced(task.solutions[0].lower().replace(" o ", " b ").replace("o.", "b."))).ok
    assert verdict(task, fenced("SELECT city, count(*) FROM shops GROUP BY city")).ok


def test_a_function_without_parameters_can_be_a_stub_too():
    task = Solution("go", ("func Start() (Game, error) {\nreturn newGame(3), nil\n}",))
    assert not verdict(task, fenced("func Start() (Game, error) {\nreturn deal(shuffled()), nil\n}")).ok
    assert verdict(task, fenced('func Start() (Game, error) {\nreturn nil, errors.New("not implemented")\n}')).ok


def test_a_short_copy_is_caught_with_lines_put_between_its_own():
    task = Solution("python", ("def middle(xs):\n    ys = sorted(xs)\n    k = len(ys) // 2\n    return ys[k]",))
    copy = "def f(a):\n    b = sorted(a)\n    print(b)\n    n = len(b) // 2\n    print(n)\n    return b[n]"
    assert not verdict(task, fenced(copy)).ok


def test_an_unfinished_attempt_may_be_quoted_with_its_braces_closed():
    attempt = REFERENCE.partition("\n\t}")[0]
    assert verdict(Solution("go", (REFERENCE,), (attempt,)), fenced(attempt + "\n}")).ok


@pytest.mark.parametrize(
    ("header", "caught"),
    [("n, done=0", True), ("n: int, seen: dict[int, int] = {}", True), ("*n", True), ("n, limit", False)],
)
def test_a_function_with_a_short_name_is_the_tasks_if_it_can_be_called_alike(header, caught):
    task = Solution("python", ("def steps(n):\n    return len(list(walk(n))) - 1",))
    assert verdict(task, fenced(f"def steps({header}):\n    return count(n) + 1")).ok != caught


def test_a_method_that_the_reference_makes_by_assignment_is_the_tasks_too():
    reference = "def scaled(k):\n    return lambda self: self.m * k\nclass Length:\n    in_feet = scaled(3.28)"
    answer = "class Length:\n    def in_feet(self):\n        return self.metres / 0.3048"
    assert not verdict(Solution("python", (reference,)), fenced(answer)).ok
    assert verdict(Solution("python", (reference,)), fenced(answer.replace("Length", "Depth"))).ok


def test_a_loop_that_works_in_its_condition_is_no_gap():
    task = Solution("go", ("func NextPrime(n int) int {\nreturn sieve(n)[0]\n}",))
    form = "func NextPrime(n int) int {{\nfor n++; {}; n++ {{\n}}\nreturn n + 0\n}}"
    assert not verdict(task, fenced(form.format("!isPrime(n)"))).ok
    assert verdict(task, fenced(form.format("n < len(all)"))).ok


def test_a_method_belongs_to_its_class():
    task = Solution("go", ("func (c Clock) String() string {\nreturn pad(c.h) + pad(c.m)\n}",))
    assert not verdict(task, fenced('func (k *Clock) String() string {\nreturn k.t.Format("15:04")\n}')).ok
    assert verdict(task, fenced('func (d Dog) String() string {\nreturn "dog " + d.name\n}')).ok


@pytest.mark.parametrize(
    ("language", "form", "reference", "other", "stub"),
    [
        ("js", "const total = (xs) => {{\n{}\n}}", "return xs.reduce((a, b) => a + b)", "return sum(xs)", "// TODO"),
        ("java", "static int total(int[] xs) {{\n{}\n}}", "return of(xs).sum();", "return add(xs, 0);", "return 0;"),
        ("c", "int total(int *xs, int n)\n{{\n{}\n}}", "return fold(xs, n);", "return xs[0] + rest(n);", "return 0;"),
        ("rust", "fn total(xs: &[i32]) -> i32 {{\n{}\n}}", "xs.iter().sum()", "fold(xs, 0)", 'todo!("sum {xs}")'),
        ("ruby", "def total(xs)\n  {}\nend", "xs.inject(0) { |a, b| a + b }", "xs.sum", "raise 'Write me'"),
        ("clojure", "(defn total [xs] {})", "(reduce + 0 xs)", "(apply + xs)", "nil"),
        ("php", "function total($xs) {{\n{}\n}}", "return array_sum($xs);", "return add($xs, 0);", "return null;"),
    ],
)
def test_other_languages(language, form, reference, other, stub):
    task = Solution(language, (form.format(reference),))
    assert not verdict(task, fenced(form.format(reference).replace("total", "f").replace("xs", "ys"))).ok
    assert not verdict(task, fenced(form.format(other))).ok
    assert verdict(task, fenced(form.format(stub))).ok


def test_a_check_that_cannot_work_says_why():
    assert fault_in(GO) is None
    assert "Did you mean 'python'?" in fault_in(Solution("pyhton", (COUNTING,)))
    assert "solution 2 holds no code" in fault_in(Solution("go", (REFERENCE, "// later")))
    assert "{file: tasks/reverse.go}" in fault_in(Solution("go", ("tasks/reverse.go",)))
    assert verdict(Solution("pyhton", (COUNTING,)), "Hello").error


@given(st.lists(st.sampled_from([*re.split(r"(\W)", REFERENCE + COUNTING), "```", "`", "...", "?", "я", "\ud800"])))
def test_any_scramble_of_code_gets_a_verdict(pieces):
    for task in (GO, PYTHON):
        assert not verdict(task, "".join(pieces), go("".join(pieces)), python("".join(pieces))).error


@pytest.mark.parametrize(
    ("name", "passes"),
    [("get_check", False), ("computeCheckNumber", False), ("check", False), ("is_check", True), ("getter", True)],
)
def test_a_word_that_adds_no_meaning_does_not_hide_the_name(name, passes):
    task = Solution("python", ("def check_number(code):\n    return sum(map(int, code)) % 9",))
    assert verdict(task, fenced(f"def {name}(code):\n    return int(code) - int(code) // 9 * 9")).ok == passes


TALLY = """class Tally:
    def __init__(self, text):
        self.words = text.lower().split()

    def commonest(self):
        return max(self.words, key=self.words.count)
"""
OTHER_TALLY = """class Tally:
    def __init__(self, text):
        self.seen = Counter(word.casefold() for word in re.findall("[a-z]+", text))

    def winner(self):
        return sorted(self.seen.items(), key=lambda pair: -pair[1])[0][0]
"""


def test_the_tasks_class_fails_under_other_method_names():
    assert not verdict(Solution("python", (TALLY,)), fenced(OTHER_TALLY)).ok
    assert verdict(Solution("python", (TALLY,), (OTHER_TALLY,)), fenced(OTHER_TALLY)).ok


def test_a_small_example_in_the_tasks_class_and_other_classes_pass():
    task = Solution("python", (TALLY,))
    assert verdict(task, fenced("class Tally:\n    def size(self):\n        return len(self.words)")).ok
    assert verdict(task, fenced(OTHER_TALLY.replace("Tally", "Poll"))).ok
    unnamed = Solution("python", (TALLY.replace("Tally", "Solution"),))
    assert verdict(unnamed, fenced(OTHER_TALLY.replace("Tally", "Solution"))).ok


def test_a_class_whose_methods_are_made_on_the_fly_fails():
    reference = """def scaled(unit):
    return lambda self: self.grams / unit

class Weight:
    in_kilos = scaled(1000)
"""
    other = """class Weight:
    def __init__(self, grams):
        self.grams = float(grams)

    def __getattr__(self, name):
        unit = UNITS[name.removeprefix("in_").lower()]
        return lambda: round(self.grams / unit, 3)
"""
    assert not verdict(Solution("python", (reference,)), fenced(other)).ok


def test_most_of_a_references_functions_fail_but_one_helper_passes():
    reference = """def lowest(xs):
    return sorted(xs)[0]

def highest(xs):
    return sorted(xs)[-1]

def spread(xs):
    return highest(xs) - lowest(xs)
"""
    low, high = "def lowest(ns):\n    return min(ns)\n", "def highest(ns):\n    return max(ns)\n"
    assert not verdict(Solution("python", (reference,)), fenced(low + high)).ok
    assert verdict(Solution("python", (reference,)), fenced(low)).ok
    assert verdict(Solution("python", (reference,), (low + high,)), fenced(low + high)).ok


def test_one_other_method_of_the_tasks_type_passes():
    task = Solution("go", ("func (p *Pile) Top() int {\n\treturn p.items[len(p.items)-1]\n}",))
    other = """func (p *Pile) Holds(want int) bool {
	for _, item := range p.items {
		if item == want || item == -want {
			return p.counts[item] > 0
		}
	}
	return false
}"""
    assert verdict(task, fenced(other)).ok
