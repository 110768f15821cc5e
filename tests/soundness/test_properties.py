"""What must hold for any text at all."""

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from swapgate.agent.marker import Marker
from swapgate.bench.authoring.masking import Masker
from swapgate.checks.apply import apply_checks
from swapgate.checks.observed import Observed
from swapgate.core.failure import Failure
from swapgate.core.reasoning import VisibleStream, split_reasoning
from swapgate.core.spec.checks import Checks
from swapgate.core.turn import Turn


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=14).map("".join)


PHRASES = st.sampled_from(["ошибка", "срок хранения", "make(", "nil", "ещё"])
ANSWERS = made_of(" ошибок ", " сроком\u00a0хранения ", "make(", "NIL", " еще ", "```", "**", "\n")


def passes(checks, turn):
    return {each.check: each.ok for each in apply_checks(msgspec.convert(checks, Checks), Observed((turn,)))}


@given(PHRASES, ANSWERS)
def test_no_answer_both_holds_a_phrase_and_is_free_of_it(phrase, answer):
    found = passes({"expect_any": [phrase], "forbid": [phrase]}, Turn(answer))
    assert not (found["expect_any"] and found["forbid"])


@given(PHRASES, ANSWERS, ANSWERS)
def test_saying_more_never_lifts_a_prohibition(phrase, before, after):
    assert not passes({"forbid": [phrase]}, Turn(f"{before} {phrase} {after}"))["forbid"]


@given(ANSWERS, st.sampled_from(["length", "filtered", "broken", "rounds", "failure"]))
def test_a_turn_that_did_not_end_well_never_passes(answer, ending):
    turn = Turn(answer, failure=Failure("server", "down")) if ending == "failure" else Turn(answer, finish=ending)
    assert not all(passes({"max_len": 10_000}, turn).values())


@given(made_of("[[", "]]", "plat", "form", "[[platform]]", "\\", "u005b", "\\n", "\u200b"))
def test_removing_the_marker_again_changes_nothing(text):
    marker = Marker("[[platform]]")
    assert marker.removed_from(once := marker.removed_from(text)) == once


@given(made_of("<think>", "</think>", "<think>", "`", "<", "think>", "word", " "), st.integers(1, 9))
def test_a_stream_shows_what_the_whole_reply_shows_however_it_is_cut(text, size):
    # Only the whole of a reply can tell that it began inside a thought.
    text, stream = f"<think></think>{text}", VisibleStream()
    shown = "".join(stream.feed(text[at : at + size]) for at in range(0, len(text), size)) + stream.finish()
    assert shown.split() == split_reasoning(text)[0].split()


@given(
    made_of("тел.", " ", "@", "1", "+"), st.sampled_from(["ada@mail.example", "+7 912 345-67-89"]), st.text(max_size=9)
)
def test_personal_data_is_masked_among_any_words(before, personal, after):
    assert personal not in Masker().mask(f"{before} and {personal} and {after}")
