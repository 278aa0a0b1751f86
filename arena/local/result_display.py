"""What the commands found, as rounded text that the terminal and notebooks share."""

from arena.exploitability.report import Report
from arena.local.check import Check
from arena.local.compare import Comparison
from arena.local.readings import MOST_LISTED, option_text
from arena.reports.display import INCONCLUSIVE, Column, side_measure_name
from arena.reports.leaderboard import Interval
from arena.reports.result import AgentResult, Result


def result_columns(result: Result) -> list[Column]:
    rows = [_cells(agent) for agent in result.agents]
    return [
        Column(heading, [row.get(heading, "") for row in rows], numeric=heading != "Agent")
        for heading in dict.fromkeys(heading for row in rows for heading in row)
    ]


def result_summary(result: Result) -> list[str]:
    metrics = {name: value for name, value in result.metrics.items() if value is not None}
    seed = "" if result.seed is None else f" Seed {result.seed}."
    void = f", {result.void_episodes:,} void" if result.void_episodes else ""
    return [
        f"{result.episodes:,} episodes ({result.distinct_episodes:,} distinct{void}), "
        f"{result.moves:,} moves in {result.seconds:.2f} s.{seed}",
        *(f"{side_measure_name(name)}: {value:.3f}" for name, value in metrics.items()),
    ]


def result_warnings(result: Result) -> list[str]:
    faulty = [agent for agent in result.agents if agent.first_error]
    return [*(f"{each.name}'s first fault: {each.first_error}" for each in faulty), *result.notes]


def comparison_lines(found: Comparison) -> list[str]:
    lines = [found.sentence]
    if found.unit != "Elo" and found.mean_return is not None and found.interval:
        gain = "{:+.3f} ({:+.3f} to {:+.3f})".format(found.mean_return, *found.interval)
        lines.append(f"Gain: {gain} {found.unit} an episode.")
    elif found.episodes:
        lines.append(
            "Gain: {:+.1f} Elo ({:+.1f} to {:+.1f}).".format(found.elo, *found.elo_interval)
        )
    bounds = "{:.2f} and {:.2f}".format(*found.llr_bounds)
    evidence = f"log-likelihood ratio {found.llr:.2f}, bounds {bounds}"
    return [*lines, f"{found.episodes:,} episodes; {evidence}."]


def check_facts(found: Check) -> dict[str, object]:
    facts = {"format": found.format, "view": found.view, "mode": found.mode, **found.details}
    return {name.replace("_", " "): value for name, value in facts.items() if value is not None}


def reading_columns(found: Check) -> list[Column]:
    """The best few."""
    listed = found.readings[:MOST_LISTED]
    return [
        Column("Options", [option_text(each.options) for each in listed], numeric=False),
        Column("Mean return", [f"{each.mean_return:.3f}" for each in listed]),
        Column("95% interval", ["{:.3f} to {:.3f}".format(*each.interval) for each in listed]),
    ]


def check_answer(found: Check) -> list[Column] | str:
    """The agent's probabilities at the position; or a sentence, if it gives only moves."""
    if (weights := found.probabilities) is not None:
        actions = [each for each, weight in enumerate(weights) if weight or each in found.moves]
        return [
            Column("Action", [str(each) for each in actions], numeric=False),
            Column("Move", [found.moves.get(each, "(illegal)") for each in actions], numeric=False),
            Column("Probability", [f"{weights[each]:.4f}" for each in actions]),
        ]
    if found.action is None:
        return "It gave no legal move."
    move = found.moves.get(found.action) if isinstance(found.action, int) else None
    return f"It gives moves, not probabilities, and chose {move or found.action}."


def exploit_lines(report: Report) -> list[str]:
    """The figure that the report comes to."""
    if report.exploitability is None:
        spread = _spread(report.exploiter_interval)
        return [f"exploiter's return: {report.exploiter_return:.4g} {report.unit}{spread}"]
    if report.inconclusive:
        return [
            f"exploitability: {INCONCLUSIVE}{_spread(report.interval)}",
            "No exploit was found, which does not show that there is none.",
        ]
    bound = "at least " * report.lower_bound
    figure = f"{bound}{report.exploitability:.4g} {report.unit}{_spread(report.interval)}"
    return [f"exploitability: {figure}", f"NashConv: {bound}{report.nash_conv:.4g}"]


def weakness_columns(report: Report) -> list[Column]:
    if not report.weaknesses:
        return []
    decisions = [weakness.description for weakness in report.weaknesses]
    return [
        Column("Costliest decisions", decisions, numeric=False),
        Column(report.unit.capitalize(), [f"{each.cost:.4g}" for each in report.weaknesses]),
    ]


def _spread(interval: Interval | None) -> str:
    if interval is None or interval[0] == interval[1]:
        return ""
    return " (95% interval {:.4g} to {:.4g})".format(*interval)


def _cells(agent: AgentResult) -> dict[str, str]:
    cells = {"Agent": agent.name}
    if agent.mean_return is not None and agent.interval:
        cells["Mean return"] = f"{agent.mean_return:.3f}"
        cells["95% interval"] = "{:.3f} to {:.3f}".format(*agent.interval)
    if agent.raw_mean_return not in (None, agent.mean_return):
        cells["Before penalties"] = f"{agent.raw_mean_return:.3f}"
    if agent.wins is not None:
        cells["Won-drawn-lost"] = f"{agent.wins}-{agent.draws}-{agent.losses}"
    faults = [f"{count:,} {kind}" for kind, count in agent.faults.items() if count]
    cells["Faults"] = ", ".join(faults) or "none"
    cells |= {side_measure_name(n): _figure(v) for n, v in agent.metrics.items() if v is not None}
    if calls := agent.usage.get("calls"):
        tokens = agent.usage.get("input_tokens", 0) + agent.usage.get("output_tokens", 0)
        cells["Calls"], cells["Tokens"] = f"{calls:,.0f}", f"{tokens:,.0f}"
        cells["Seconds a call"] = f"{agent.usage.get('seconds', 0) / calls:.2f}"
    if "cost" in agent.usage:
        cells["Cost"] = f"{agent.usage['cost']:.4f}"
    return cells


def _figure(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
