"""The policy that every plausibility check follows when it fails."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from fnngen.errors import InputError

logger = logging.getLogger(__name__)


class Severity(StrEnum):
    REFUSE = "refuse"  # the result would probably be wrong
    WARN = "warn"  # the result is valid, but data are left out or doubtful
    INFORM = "inform"  # a convention was applied


@dataclass(frozen=True)
class Check:
    """A plausibility check.

    Attributes:
        name: Unique, in lower case with hyphens. Users pass it to `--skip-check`.
        severity: What happens when the check fails.
        summary: One sentence on what the check detects.
        option: The option that settles the question, such as `--missing`, if there is one.
    """

    name: str
    severity: Severity
    summary: str
    option: str | None = None

    @property
    def is_skippable(self) -> bool:
        """Whether `--skip-check` overrides it, as it does every refusal without an `option`."""
        return self.severity is Severity.REFUSE and self.option is None

    @property
    def override(self) -> str | None:
        """The option that overrides the check. Only a warning or a note may have none."""
        return f"--skip-check {self.name}" if self.is_skippable else self.option

    def report(
        self, message: str, skip_check: Collection[str] | None = None, *, overridden: bool = False
    ) -> None:
        """Apply the policy to a failure of this check.

        A refusal raises the error of `make_error` or, if it is overridden, logs a warning. The
        other severities log the message at their level.

        Args:
            message: What was found, in whole sentences.
            skip_check: The names given to `--skip-check`. Required if the check `is_skippable`.
            overridden: Whether the user has passed the check's own `option`.
        """
        if self.is_skippable:
            if skip_check is None:
                raise TypeError(f"The check '{self.name}' needs the argument skip_check.")
            overridden = self.name in skip_check
        if self.severity is not Severity.REFUSE:
            level = logging.WARNING if self.severity is Severity.WARN else logging.INFO
            logger.log(level, "%s", message)
        elif overridden:
            logger.warning("Overridden by %s: %s", self.override, message)
        else:
            raise self.make_error(message)

    def make_error(self, message: str) -> InputError:
        """The refusal, whose message always names the overriding option.

        Raise it directly only where the check has an `option` without which no result exists.
        """
        if not re.search(rf"{re.escape(str(self.override))}(?![\w-])", message):
            message = f"{message} To override this check, pass {self.override}."
        return InputError(message)
