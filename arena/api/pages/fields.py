"""Reads a form or a query string into the request model that the API takes."""

from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args, get_origin

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import ImmutableMultiDict

Model = TypeVar("Model", bound=BaseModel)


if TYPE_CHECKING:
    Posted = Annotated[Model, "from the form"]
    Queried = Annotated[Model, "from the query string"]
else:

    class Posted:
        """A route's parameter of the type `Posted[Model]` is read from the form."""

        def __class_getitem__(cls, model: type[Model]) -> Any:
            async def read_form(request: Request) -> Model:
                return _parse(model, await request.form())

            return Annotated[model, Depends(read_form)]

    class Queried:
        """One of the type `Queried[Model]` is read from the query string."""

        def __class_getitem__(cls, model: type[Model]) -> Any:
            async def read_query(request: Request) -> Model:
                return _parse(model, request.query_params)

            return Annotated[model, Depends(read_query)]


def query_of(model: BaseModel) -> dict[str, Any]:
    """The parameters from which `Queried` would read this model again."""
    return model.model_dump(mode="json", exclude_defaults=True)


def _parse(model: type[Model], fields: ImmutableMultiDict[str, Any]) -> Model:
    """A field that was left empty counts as not given."""
    given = {}
    for name, field in model.model_fields.items():
        values = [value for value in fields.getlist(name) if value != ""]
        kinds = (field.annotation, *get_args(field.annotation))
        if values:
            given[name] = values if list in map(get_origin, kinds) else values[-1]
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = [{**fault, "loc": ("form", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None
