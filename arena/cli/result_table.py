"""A match's result in the terminal."""

from typing import TYPE_CHECKING

from arena.cli.terminal import complain, print_columns, say

if TYPE_CHECKING:
    from arena.reports.result import Result


def print_result(result: "Result") -> None:
    from arena.local.result_display import result_columns, result_summary

    print_columns(result_columns(result))
    say("\n".join(["", *result_summary(result)]))


def print_warnings(result: "Result") -> None:
    from arena.local.result_display import result_warnings

    for warning in result_warnings(result):
        complain(warning)
