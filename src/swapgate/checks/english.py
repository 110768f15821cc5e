"""Everyday English: words that show a sentence to be English, and that no one takes for a term or a keyword."""

_EVERYDAY = frozenset(
    """
    the this that these those there here you your yours we our they their them he she his her it its my me i am are was
    were been being is have has had does did will would should could can cannot might must shall please thanks thank
    sorry sure yes hello hi welcome what which who whose why how where when because although though however therefore
    but also too very just quite rather really maybe perhaps always never often sometimes already still again ever
    about above after before between during without within into onto of to than something anything nothing everything
    someone anyone everyone somehow instead indeed moreover otherwise anyway together enough much many more most some
    other another each every both such same different important interesting possible impossible necessary simple easy
    difficult good great better best bad wrong correct useful helpful need needs want wants know knows think thinks
    understand remember explain means seems looks works happens called using used makes creates returns contains
    allows becomes example problem question answer mistake reason approach solution thing things people today tomorrow
    yesterday now later soon course actual certain exact whole little few several almost probably okay
    """.split()
)
_NOT_ADVERBS = frozenset("assembly readonly nightly poly reply apply supply family butterfly multiply".split())


def is_everyday(word: str) -> bool:
    """Takes a word in lower case."""
    return word in _EVERYDAY or (len(word) > 5 and word.endswith("ly") and word not in _NOT_ADVERBS)
