"""In CI every judge is installed, so a test that skips there has failed."""

import pytest

# Neither can be installed: USE is under the GPL, and the reference data is not part of the project.
EXCUSES = ("USE_COMMAND", "../shared")


class NoSkips:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        return _failed_if_skipped((yield))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self):
        return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        if not any(excuse in reason for excuse in EXCUSES):
            report.outcome, report.longrepr = "failed", f"{reason}, but PIPEPROOF_NO_SKIPS is set"
    return report
