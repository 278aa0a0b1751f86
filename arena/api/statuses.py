"""The HTTP status of each kind of error."""

from arena import errors

STATUSES: dict[type[errors.ArenaError], int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.AgentUnavailable: 424,
    errors.TooMany: 429,
    errors.StoreUnavailable: 503,
    errors.GameFailed: 503,
    errors.ArenaError: 422,
}


def status_of(error: errors.ArenaError) -> int:
    return next(status for kind, status in STATUSES.items() if isinstance(error, kind))
