import logging

import pytest

from fnngen.errors import InputError
from fnngen.validation.policy import Check, Severity

SKIPPABLE = Check("example", Severity.REFUSE, "An example.")
WITH_OPTION = Check("units", Severity.REFUSE, "Other units.", "--x")


@pytest.mark.parametrize(
    ("check", "message", "expected"),
    [
        (SKIPPABLE, "Bad.", "Bad. To override this check, pass --skip-check example."),
        (WITH_OPTION, "Bad.", "Bad. To override this check, pass --x."),
        (WITH_OPTION, "Bad; see --x-axis.", "Bad; see --x-axis. To override this check, pass --x."),
        (WITH_OPTION, "Bad; pass --x=1.", "Bad; pass --x=1."),
    ],
)
def test_refusal_names_its_override_once(check, message, expected):
    with pytest.raises(InputError) as error:
        check.report(message, ["other", "units"])
    assert str(error.value) == expected


def test_overridden_refusal_logs_warning(caplog):
    SKIPPABLE.report("100% bad.", ["example"])
    WITH_OPTION.report("Bad.", overridden=True)
    assert [(record.levelno, record.message) for record in caplog.records] == [
        (logging.WARNING, "Overridden by --skip-check example: 100% bad."),
        (logging.WARNING, "Overridden by --x: Bad."),
    ]


def test_skippable_check_requires_skip_check_argument():
    with pytest.raises(TypeError, match="skip_check"):
        SKIPPABLE.report("Bad.")


@pytest.mark.parametrize(
    ("severity", "level"), [(Severity.WARN, logging.WARNING), (Severity.INFORM, logging.INFO)]
)
def test_other_severities_only_log(caplog, severity, level):
    caplog.set_level(logging.INFO, "fnngen")
    Check("example", severity, "An example.").report("Found.")
    assert [(record.levelno, record.message) for record in caplog.records] == [(level, "Found.")]
