"""A domain and a problem in PDDL, which is how a model is told them."""

from collections.abc import Iterable

from arena.games.catalog.planning.domains import Domain
from arena.games.catalog.planning.space import Space


def _facts(facts: Iterable[str], wrapper: str = "{}") -> str:
    return " ".join(wrapper.format(f"({fact})") for fact in facts)


def domain_text(name: str, domain: Domain) -> str:
    actions, kinds, predicates = [], dict[str, None](), dict[str, str]()
    for schema in domain.schemas:
        verb, *parameters = schema.action.split()
        types = dict(each.split(":") for each in parameters)
        needs, adds, deletes = (part.split(", ") for part in schema[1:])
        kinds |= dict.fromkeys(types.values())
        for predicate, *variables in map(str.split, needs + adds):
            typed = [f"{variable} - {types[variable]}" for variable in variables]
            predicates.setdefault(predicate, " ".join([predicate, *typed]))
        actions.append(
            f"  (:action {verb} :parameters ({' '.join(parameters).replace(':', ' - ')})\n"
            f"    :precondition (and {_facts(needs)})\n"
            f"    :effect (and {_facts(adds)} {_facts(deletes, '(not {})')}))"
        )
    head = f"(define (domain {name}) (:requirements :strips :typing) (:types {' '.join(kinds)})"
    return "\n".join([head, f"  (:predicates {_facts(predicates.values())})", *actions]) + ")"


def problem_text(name: str, space: Space, state: int, goal: int) -> str:
    objects = (f"{' '.join(names)} - {kind}" for kind, names in space.world.objects.items())
    return (
        f"(define (problem task) (:domain {name})\n"
        f"  (:objects {' '.join(objects)})\n"
        f"  (:init {_facts([*space.listed(state), *space.constants])})\n"
        f"  (:goal (and {_facts(space.listed(goal))})))"
    )
