"""A table as people save it gives the clean file's result, or a message that names the cause."""

import datetime
import zipfile

import openpyxl
import pytest

import swapgate
from swapgate import BadInput, load_suite

MEASURED = """bundle,case_id,trial,passed,safety_passed,cost,latency_ms
основа,возврат,1,true,true,0.04,1420
основа,возврат,2,false,true,0.05,900
"""
SUITE = "id,input,expect_any,max_len,safety,forbid\nкарта,Откуда паника?,nil|словарь,700,true,ёж\n"
CASE = {"id": "карта", "input": "Откуда паника?", "expect_any": ["nil", "словарь"], "max_len": 700}


def figures(path):
    return swapgate.decide(path, summary=True).bundles


def workbook(project, *sheets, name="suite.xlsx"):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(project.folder / name)
    return project.folder / name


def case_with(project, header, cell):
    quoted = cell.replace('"', '""')
    return load_suite(project.write("s.csv", f'id,input,lang,{header}\na,q,en,"{quoted}"\n')).cases[0]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8-sig", "utf-16"])
def test_a_csv_from_excel_gives_the_clean_result(project, encoding):
    saved = (
        "Замеры за январь;;;;;;\r\n;;;;;;\r\nBundle; Case ID ;TRIAL;Passed;Safety passed;Cost;Latency (ms)\r\n"
        "основа;возврат;1;ИСТИНА;да;0,04;1\u00a0420\r\n\r\n;;;;;;\r\nоснова;возврат;2;ЛОЖЬ;ИСТИНА;0,05;900\r\n"
    )
    clean = figures(project.write("clean.csv", MEASURED))
    assert clean["основа"].cost == pytest.approx(0.09)
    assert figures(project.write("excel.csv", saved.encode(encoding))) == clean


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("x := []int{1,2}; // Ёж №5 <<>>{}{}[]|||", "utf-8"),
        ("Refund €20 please", "utf-8"),
        ("x := []int{1,2}; // откуда здесь паника?", "cp1251"),
        ("Котёл «АОС»: 5 кВт, „тихий“, JSONом не настроить", "cp1251"),
        ("Größe für Müller, déjà vu", "cp1252"),
        ("Tela 👨\u200d🔬 ✅", "utf-8"),
        ("Costs 5 \u200b✓ ≤€", "utf-8"),
    ],
    ids=range(7),
)
def test_a_few_words_among_much_ascii_are_not_misread(project, text, encoding):
    path = project.write("s.csv", f'id,input,forbid\na,"{text}",x\n'.encode(encoding))
    assert load_suite(path).cases[0].input == text


def test_a_long_table_is_sampled_past_its_first_rows(project):
    inputs = ["Откуда у меня паника?" if number % 40 == 25 else "Where is my order?" for number in range(200)]
    rows = "".join(f"c{number},{text},x\n" for number, text in enumerate(inputs))
    suite = load_suite(project.write("s.csv", f"id,input,forbid\n{rows}".encode("cp1251")))
    assert [case.input for case in suite.cases] == inputs


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_table_whose_only_russian_is_true_and_false_is_read(project, separator):
    rows = "".join(f"a;c{number};1;{'ИСТИНА' if number % 4 else 'ЛОЖЬ'}\n" for number in range(20))
    saved = f"bundle;case_id;trial;passed\n{rows}".replace(";", separator)
    assert figures(project.write("m.csv", saved.encode("cp1251"))) == figures(project.write("clean.csv", saved))


@pytest.mark.parametrize("rows", [1, 30, 9000])
@pytest.mark.parametrize("word", ["скидка", "Возврат", "готовое решение", "да"])
def test_a_russian_word_among_english_rows_is_read_or_refused(project, word, rows):
    english = "".join(f"c{number},Where is the order that I placed last week?,sorry\n" for number in range(rows))
    path = project.write("s.csv", f"id,input,forbid\n{english}z,Hello,{word}\n".encode("cp1251"))
    try:
        assert load_suite(path).cases[-1].forbid == (word,)
    except BadInput as error:
        assert "Save it as CSV UTF-8" in str(error)


@pytest.mark.parametrize("encoding", ["cp866", "koi8_r"])
def test_an_older_russian_code_page_is_not_read_as_gibberish(project, encoding):
    saved = "id,input,forbid\na,Откуда у меня паника?,готовое решение".encode(encoding)
    (case,) = load_suite(project.write("s.csv", saved)).cases
    assert (case.input, case.forbid) == ("Откуда у меня паника?", ("готовое решение",))


@pytest.mark.parametrize("tail", [b"\xd0", "\nb,Привет,x".encode("cp1251")], ids=["cut off", "two encodings"])
def test_damaged_unicode_is_refused_and_not_read_as_gibberish(project, tail):
    saved = "id,input,forbid\na,Откуда у меня паника?,готовое решение".encode() + tail
    with pytest.raises(BadInput, match="Save it as CSV UTF-8"):
        load_suite(project.write("s.csv", saved))


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_table_is_the_same_suite_as_yaml(project, separator):
    table = project.write("suite.csv", f"sep={separator}\n" + SUITE.replace(",", separator))
    assert load_suite(table) == load_suite(project.suite([CASE | {"safety": True, "forbid": "ёж"}]))


@pytest.mark.parametrize(
    ("header", "cell", "written"),
    [
        ("forbid", "a\n b \n\n", {"forbid": ["a", "b"]}),
        ("forbid", "[]int | [[platform]] |", {"forbid": ["[]int", "[[platform]]"]}),
        ("forbid", '["a || b", {"word": "c"}]', {"forbid": ["a || b", {"word": "c"}]}),
        ("forbid", "{regex: a|b}\nc", {"forbid": [{"regex": "a|b"}, "c"]}),
        ("forbid", "'=SUM(", {"forbid": ["=SUM("]}),
        ("expect_each", "map|словарь\nnil", {"expect_each": [["map", "словарь"], ["nil"]]}),
        ("expect_each", "map|nil", {"expect_each": [["map"], ["nil"]]}),
        ("tool_order", "approve|refund", {"tool_order": ["approve", "refund"]}),
        ("max_len", "1.500", {"max_len": 1500}),
        ("expect_tools", "[]", {"expect_tools": []}),
        ("expect_state", '{"order": {"refunded": true}}', {"expect_state": {"order": {"refunded": True}}}),
        ("Examples.Good", "one|two", {"examples": {"good": ["one", "two"]}}),
    ],
)
def test_list_and_structured_cells(project, header, cell, written):
    expected = load_suite(project.suite([{"id": "a", "input": "q", "lang": "en", **written}])).cases[0]
    assert case_with(project, header, cell) == expected


@pytest.mark.parametrize(
    ("header", "cell", "cause"),
    [
        ("forbid", "a|b\nc", "both by lines and by"),
        ("forbid", "a || b", "empty one"),
        ("forbid", "[3, 2, 1]", "a list or one item"),
        ("forbid", "[TODO]", "a list or one item"),
        ("forbid", '["a", 1.10]', "lose its spelling"),
        ("forbid", "#NAME?", "formula"),
        ("forbidd", "x", "Did you mean 'forbid'"),
        ("max_cost", "1,500", "could be 1500 or 1.5"),
        ("max_len", "1.000", "could be 1000 or 1.0"),
        ("max_len", "700 chars", "not a finite number"),
        ("safety", "maybe", "neither true nor false"),
    ],
)
def test_an_ambiguous_cell_names_its_row_and_cause(project, header, cell, cause):
    with pytest.raises(BadInput, match=f"row 2: {header}: .*{cause}"):
        case_with(project, header, cell)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MEASURED.replace("0.05", "0,05"), "row 3 has more cells"),
        (MEASURED.replace("cost", "Passed"), "'Passed' is given twice"),
        (MEASURED.replace("0.04", '"0.04'), "row 2: a quoted cell is not closed"),
        (MEASURED.replace("0.04", "NaN"), "row 2: cost"),
        ("a,b,3,true,true,1,1\n" + MEASURED, "row 1 looks like data"),
        (MEASURED.partition("\n")[2], "is a header"),
        ("bundle,case_id" + ",x" * 900 + "\n" + "a\n" * 30_000, "over the limit"),
        ("", "is a header"),
    ],
    ids=range(8),
)
def test_a_broken_table_is_refused(project, content, cause):
    with pytest.raises(BadInput, match=cause):
        figures(project.write("rows.csv", content))


def test_other_numbers_settle_what_a_comma_means(project):
    by_point = figures(project.write("a.csv", MEASURED.replace("1420", '"1,420"')))
    by_comma = figures(project.write("b.csv", MEASURED.replace(",", ";").replace("0.04", "1,420").replace(".", ",")))
    assert by_point["основа"].p95_latency_ms == 1420
    assert by_comma["основа"].cost == pytest.approx(1.47)


def test_a_missing_cost_is_unknown(project):
    assert figures(project.write("rows.csv", MEASURED.replace("0.04", "N/A")))["основа"].cost is None


def test_workbook_cells_read_as_they_were_typed(project):
    typed = [404, 0.1 + 0.2, True, datetime.time(12, 30), datetime.date(2027, 1, 2)]
    rows = [["Cases"], [], [None, "ID", "Input", "Expect any", "Max len"]]
    rows += [[None, number, "q", value, 700] for number, value in enumerate(typed)]
    suite = load_suite(workbook(project, [["Notes on the cases"]], rows))
    assert [case.expect_any[0] for case in suite.cases] == ["404", "0.3", "true", "12:30", "2027-01-02"]
    assert (suite.cases[1].id, suite.cases[1].max_len) == ("1", 700)


def test_a_merged_cell_speaks_for_each_of_its_rows(project):
    path = workbook(project, [["id", "input", "forbid", "safety"], ["a", "q", "x", True], ["b", "q", "x"]])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("D2:D3")
    book.save(path)
    assert [case.safety for case in load_suite(path).cases] == [True, True]


def test_workbooks_that_are_refused(project):
    rows = [["id", "input", "forbid"], ["a", "q", "x"]]
    with pytest.raises(BadInput, match="both hold a table"):
        load_suite(workbook(project, rows, rows))
    with pytest.raises(BadInput, match="not an XLSX workbook"):
        load_suite(project.write("text.xlsx", SUITE))
    book = openpyxl.load_workbook(path := workbook(project, rows))
    book.active["XFD1048576"] = "stray"
    book.save(path)
    with pytest.raises(BadInput, match="column XFD and row 1,048,576"):
        load_suite(path)


def test_a_workbook_that_unpacks_past_the_limit_is_refused(project):
    path = workbook(project, [["id", "input", "forbid"]])
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/x", "w") as file,
    ):
        for _ in range(257):
            file.write(bytes(1 << 20))
    with pytest.raises(BadInput, match="unpacks to more than the limit"):
        load_suite(path)
