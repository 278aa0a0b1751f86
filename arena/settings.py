"""How a server is configured. Each field is an environment variable: `ARENA_` and its name."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from arena.errors import BadInput


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ARENA_", env_ignore_empty=True)

    data_dir: Path = Field(
        Path("arena-data"), description="Holds the default database, the blobs and the secret key."
    )
    database_url: SecretStr | None = Field(None, description="PostgreSQL, in place of SQLite.")
    broker_url: SecretStr | None = Field(None, description="Redis; Celery then delivers the jobs.")
    blob_url: str | None = Field(
        None, description="A shared directory or s3://BUCKET/PREFIX, for uploads and records."
    )
    blob_cache_bytes: int = Field(
        10 * 1024**3, ge=0, description="How much of ARENA_BLOB_URL each machine keeps at hand."
    )
    admin_token: SecretStr | None = Field(
        None, description="The administrator's API token. Unset, the first start makes one."
    )
    secret_key: SecretStr | None = Field(
        None, description="Encrypts endpoints' keys. Unset, the first start makes one."
    )
    ladder: bool = Field(True, description="`off` plays only what is asked for.")
    ladder_elo_margin: float = Field(
        15, gt=0, description="The ladder rests when every Elo interval is within this."
    )
    idle_reports: int = Field(
        3, ge=0, description="How many leaders of a ladder idle workers measure for exploitability."
    )
    idle_reports_after_seconds: float = Field(
        120, ge=0, description="How long a ladder must have rested before each such report."
    )
    grace_seconds: float = Field(
        3600, ge=0, description="How long a tournament waits for an agent's provider or budget."
    )
    lease_seconds: float = Field(30, gt=0, description="How long a silent worker keeps its job.")
    llm_threads: int = Field(
        16,
        ge=1,
        description="Jobs of one kind that a worker runs at once for one LLM.",
    )
    admission_seconds: float = Field(300, gt=0, description="How long checking a file may take.")
    stall_seconds: float = Field(1800, gt=0, description="How long a job may make no progress.")
    job_seconds: float = Field(86400, gt=0, description="How long one attempt at a job may take.")
    unserved_seconds: float = Field(
        86400, gt=0, description="How long a job waits on a queue that no worker serves."
    )
    stop_seconds: float = Field(
        5, ge=0, description="How long a worker that is told to stop lets its jobs run on."
    )
    environments_dir: Path | None = Field(
        None,
        description="Holds the environment of each game library that runs in one of its own. "
        "Unset, it is `~/.local/share/arena/environments`.",
    )
    game_seconds: float = Field(
        120, gt=0, description="How long the process of such a library may take over one request."
    )
    preload: bool = Field(True, description="An idle worker imports torch before it is needed.")
    log_format: Literal["text", "json"] = Field("text", description="`json` is an object a line.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`debug` adds every job and request."
    )

    sign_up: Literal["closed", "invitation", "open"] = Field(
        "invitation", description="Who may make an account for themselves."
    )
    private: bool = Field(False, description="Only members may read.")
    allowed_endpoints: str = Field(
        "", description="Private hosts and networks that members' agents may reach, with commas."
    )
    packages: str = Field(
        "", description="Python packages that uploads may import, as in `networkx, sympy==1.14`."
    )

    max_upload_bytes: int = Field(1024**3, ge=1, description="The size of one upload.")
    max_results_bytes: int = Field(100 * 1024**2, ge=1, description="A file of results to rate.")
    max_rating_seconds: float = Field(300, gt=0, description="The time to rate such a file.")
    max_rating_memory_mb: int = Field(2048, ge=512, description="The process that rates it.")
    max_body_bytes: int = Field(1024**2, ge=1, description="The size of any other request.")
    max_uploads_per_day: int = Field(200, ge=0, description="The agents that a member submits.")
    max_upload_bytes_per_day: int = Field(
        10 * 1024**3, ge=0, description="The size of a member's uploads together."
    )
    max_member_episodes: int = Field(1_000_000, ge=1, description="Episodes of a member's match.")
    max_member_seconds_per_day: float = Field(
        6 * 3600, ge=0, description="The workers' time for a member's matches and reports."
    )
    max_open_work: int = Field(50, ge=0, description="A member's unfinished matches and reports.")
    max_requests_per_minute: int = Field(6000, ge=1, description="Of a member, or of an address.")
    max_requests_at_once: int = Field(8, ge=1, description="A caller's further requests wait.")
    max_streams: int = Field(
        4096, ge=1, description="A server's event streams, and never over half of its file limit."
    )
    max_streams_per_address: int = Field(
        256, ge=1, description="A browser opens up to six, so this lets a class of 40 watch."
    )
    max_sign_in_failures: int = Field(
        10, ge=1, description="Wrong passwords in 15 minutes, for one name from one address."
    )
    max_sign_ups_per_hour: int = Field(300, ge=1, description="From one address.")
    max_reply_bytes: int = Field(16 * 1024**2, ge=1, description="One reply of an endpoint.")
    max_episodes: int = Field(10_000_000, ge=1, description="The episodes of one match.")
    max_entrants: int = Field(256, ge=2, description="The entrants of one tournament.")
    max_exploit_seconds: float = Field(3600, gt=0, description="The time to train one exploiter.")

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problems = [f"ARENA_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors()]
            raise BadInput(f"{' '.join(problems)} Correct it, or unset it.") from None


def bundled(name: str) -> Path:
    """A folder that a wheel carries inside the package, and a clone has at its root."""
    package = Path(__file__).parent
    inside = package / "_bundled" / name
    return inside if inside.is_dir() else package.parent / name
