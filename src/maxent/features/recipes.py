"""Named ways to turn text into features: which terms to count, and how to weight them."""

from typing import NamedTuple

from maxent.options import spelled


class Family(NamedTuple):
    """A kind of term: runs of `shortest` to `longest` tokens or characters."""

    shortest: int
    longest: int
    characters: bool = False
    reach: int = 2**62
    """How many tokens or characters are read from the start of a text."""
    prefix: int = 0
    """If not 0, a token is cut to this many characters, so that "charged" and "charges" agree."""
    min_rows: int = 1
    """A term in fewer rows than this costs more than it tells."""
    share: float = 1.0
    """The family's part of a row's squared length, relative to the others."""
    name_format: str = "{}"


FAMILIES = {
    "words": Family(1, 1),
    "bigrams": Family(2, 2, min_rows=2),
    "trigrams": Family(3, 3, min_rows=2),
    "stems": Family(1, 1, prefix=4, min_rows=2, name_format="{}*"),
    "characters": Family(2, 3, characters=True, min_rows=2, name_format="[{}]"),
    "opening": Family(1, 1, reach=30, min_rows=2, share=0.3, name_format="^{}"),
}
WEIGHTINGS = ("tfidf", "entropy", "binary", "count")


class Recipe(NamedTuple):
    """Written as families joined by "+", then any weighting but TF-IDF: "words+bigrams:binary"."""

    families: tuple[str, ...] = ("words",)
    weighting: str = "tfidf"

    @classmethod
    def parse(cls, name: object) -> "Recipe":
        families, _, weighting = str(name).partition(":")
        named = {family.strip() for family in families.split("+")}
        weighting = weighting.strip() or "tfidf"
        if not named <= FAMILIES.keys() or weighting not in WEIGHTINGS:
            raise ValueError(
                f"{spelled('features', str(name))} is not a recipe. "
                f'Join any of {", ".join(FAMILIES)} with "+", and add '
                f'":" and one of {", ".join(WEIGHTINGS)} if you wish, as in "words+bigrams:binary".'
            )
        return cls(tuple(family for family in FAMILIES if family in named), weighting)

    def changed(self, part: str) -> "Recipe":
        """The recipe with one more family, or with another weighting."""
        return self._replace(weighting=part) if part in WEIGHTINGS else self.parse(f"{part}+{self}")

    def __str__(self) -> str:
        return "+".join(self.families) + ("" if self.weighting == "tfidf" else f":{self.weighting}")
