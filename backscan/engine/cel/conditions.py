"""`matchConditions` and `celPreconditions`."""

from backscan.engine.cel.environment import CelVariables, Environment
from backscan.errors import EvaluationError
from backscan.fields import Field


def ignores_failures(spec: Field) -> bool:
    return spec["failurePolicy"].choice("Fail", "Ignore") == "Ignore"


class Conditions:
    """A list of named expressions that must all be true. It is falsy if there are none."""

    def __init__(self, field: Field, environment: Environment) -> None:
        self.tests = [environment.compile(each["expression"]) for each in field.elements()]

    def __bool__(self) -> bool:
        return bool(self.tests)

    def hold(self, scope: CelVariables, *, ignore_failures: bool = False) -> bool:
        """A false condition beats a broken one, which otherwise raises its EvaluationError.

        `ignore_failures` covers what the object does to an expression, such as lacking a field.
        It never covers what could not be asked at all.
        """
        failure, is_broken = None, False
        for test in self.tests:
            try:
                if not test.holds(scope):
                    return False
            except EvaluationError as error:
                is_broken = True
                if not ignore_failures or test.is_undecided(error):
                    failure = failure or error
        if failure:
            raise failure
        return not is_broken
