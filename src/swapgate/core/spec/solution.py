"""A programming task whose solution an answer must not give away."""

from typing import Annotated

import msgspec

from swapgate.core.spec.fields import Name, Spec


class Solution(Spec, frozen=True):
    """`solutions` are reference solutions. `own_code` (the stub, the student's attempt) may be quoted."""

    language: Name
    solutions: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    own_code: tuple[str, ...] = ()
