import pytest

from swapgate.bench.authoring.masking import Masker


@pytest.mark.parametrize(
    ("kind", "written"),
    [
        *(("email", text) for text in ("a.b+c@mail.co.uk", "иван@почта.рф")),
        *(("card", text) for text in ("4111111111111111", "2200-7001-2345-6789", "3782 822463 10005")),
        *(("card", text) for text in ("6762 8000 1234 5678 90", "4111\u00a01111\u00a01111\u00a01111")),
        *(("phone", text) for text in ("+7 (912) 345-67-89", "8-912-345-67-89", "89123456789", "8 (4852) 12-34-56")),
        *(("phone", text) for text in ("9123456789", "912 345 67 89", "(415) 555-2671", "415.555.2671")),
        *(("phone", text) for text in ("+44 20 7946 0958", "020 7946 0958", "+1-415-555-2671", "+7 912 345–67–89")),
    ],
)
def test_it_is_masked_whole(kind, written):
    assert Masker().mask(f"тел. {written}, спасибо") == f"тел. [{kind}-1], спасибо"


@pytest.mark.parametrize(
    "text",
    ["2027-01-02 12:30", "1 250 000 руб.", "заказ 123456", "v1.22.333", "3.1415926535897932", "@decorator", "x[i+1]"],
)
def test_other_numbers_stay(text):
    assert Masker().mask(text) == text


@pytest.mark.parametrize(
    ("value", "masked"),
    [
        ("17,89123456789,4111111111111111", "17,[phone-1],[card-1]"),
        ("4111 - 1111 - 1111 - 1111 12/27", "[card-1] 12/27"),
        ("?to=ivan%40mail.ru", "?to=[email-1]"),
        ("my phone is 4155552671, call 555-1234", "my phone is [phone-1], call [phone-2]"),
        ({"home_phone": 4155552671, "order": 4155552672}, {"home_phone": "[phone-1]", "order": 4155552672}),
        ("hotel 4155552671", "hotel 4155552671"),
    ],
)
def test_what_stands_around_a_number_does_not_hide_it(value, masked):
    assert Masker().mask(value) == masked
