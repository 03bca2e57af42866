"""The one form that every mutating rule compiles to."""

from dataclasses import dataclass

from backscan.policies.compiled import Caution, KindSelector


@dataclass(frozen=True, slots=True)
class MutationRule:
    name: str
    triggers: tuple[KindSelector, ...]
    # The kinds that it may patch, as far as they are known before it runs.
    targets: tuple[KindSelector, ...]
    # It was written for admission, so it runs only in a retrofit.
    admission: bool
    scheduled: bool
    cautions: tuple[Caution, ...]
