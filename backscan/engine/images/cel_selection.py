"""The `images` of an ImageValidatingPolicy: those of the object that the policy is about."""

import re
from fnmatch import translate
from typing import Any

from backscan.engine.cel.environment import CelVariables, Environment
from backscan.engine.images.attestors import only_one
from backscan.engine.images.references import spellings
from backscan.engine.pod_templates import CONTAINER_LISTS, pod_spec_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import dig
from backscan.values.images import parse_image

_CHOICE = re.compile(r"\{([^{}]*)\}")
_MOST_CHOICES = 1000


class ImageSelection:
    def __init__(self, spec: Field, environment: Environment) -> None:
        rules = spec["matchImageReferences"].elements()
        globs = [each for each in rules if only_one(each, "glob", "expression") == "glob"]
        self._selects_all = not rules
        self._globs = [
            re.compile(translate(pattern)) for each in globs for pattern in _expanded(each["glob"])
        ]
        self._tests = [environment.compile(e["expression"]) for e in rules if e not in globs]
        self._extractors = {
            each["name"].required().text(): environment.compile(each["expression"])
            for each in spec["images"].elements()
        }

    def selects(self, text: str, scope: CelVariables) -> bool:
        if self._selects_all:
            return True
        image = parse_image(text)
        names = (text, *spellings(image)) if image else (text,)
        scope["ref"] = text
        return any(glob.match(name) for glob in self._globs for name in names) or any(
            test.holds(scope) for test in self._tests
        )

    def images(self, scope: CelVariables) -> dict[str, list[str]]:
        """Raises EvaluationError."""
        spec = pod_spec_of(scope.subject.resource)
        found: dict[str, Any] = {
            group: list(filter(None, (dig(each, "image") for each in spec.get(group) or ())))
            for group in (CONTAINER_LISTS if dig(spec, "containers") is not None else ())
        }
        found |= {name: each.evaluate(scope) for name, each in self._extractors.items()}
        for name, texts in found.items():
            if not isinstance(texts, list | tuple) or not all(type(e) is str for e in texts):
                raise EvaluationError(f"images.{name} must be a list of strings")
        return {name: [e for e in texts if self.selects(e, scope)] for name, texts in found.items()}


def _expanded(glob: Field) -> list[str]:
    """`{a,b}` is either, which fnmatch does not know."""
    done, waiting = [], [glob.text()]
    while waiting:
        pattern = waiting.pop()
        if choice := _CHOICE.search(pattern):
            before, after = pattern[: choice.start()], pattern[choice.end() :]
            waiting += [before + each + after for each in choice[1].split(",")]
        else:
            done.append(pattern.replace("\\", ""))
        if len(done) + len(waiting) > _MOST_CHOICES:
            raise glob.error(f"has more than {_MOST_CHOICES} alternatives")
    return done
