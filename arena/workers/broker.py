"""Redis, which holds nothing that matters: Celery's messages, and news of matches."""

import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from celery import Celery
from kombu.exceptions import KombuError
from pydantic import TypeAdapter

from arena.errors import BadInput, StoreUnavailable
from arena.store.jobs import QUEUES

TASK = "arena.wake"
CHANNEL = "arena:matches"
PATIENCE_SECONDS = 5


class Broker:
    def __init__(self, url: str) -> None:
        try:
            if urlsplit(url).scheme not in ("redis", "rediss"):
                raise ValueError
            url, tls = _split_tls(url)
            self._redis = redis.Redis.from_url(
                url,
                socket_timeout=PATIENCE_SECONDS,
                socket_connect_timeout=PATIENCE_SECONDS,
                health_check_interval=PATIENCE_SECONDS,
                decode_responses=True,
                **tls,
            )
        except ValueError:
            raise BadInput(
                "ARENA_BROKER_URL is not redis://HOST:PORT/NUMBER, or rediss:// for TLS. "
                "Correct it, or unset it to have workers take jobs from the database."
            ) from None
        self.celery = _celery(url, tls)

    def check(self) -> None:
        with _explained():
            self._redis.ping()

    def wake(self, queue: str, workers: int) -> None:
        with _explained(), self.celery.producer_or_acquire() as producer:
            for _ in range(workers):
                self.celery.send_task(TASK, queue=queue, producer=producer)

    def depths(self) -> dict[str, int]:
        """Celery's Redis transport keeps a queue's messages in a list of that name."""
        with _explained(), self._redis.pipeline() as pipeline:
            for queue in QUEUES:
                pipeline.llen(queue)
            return dict(zip(QUEUES, pipeline.execute(), strict=True))

    def announce(self, match_ids: Iterable[str]) -> None:
        with _explained():
            self._redis.publish(CHANNEL, " ".join(match_ids))

    def listen(self, hear: Callable[[list[str]], None], stopping: threading.Event) -> None:
        """Calls `hear` with each announcement, and with nothing while the line is quiet."""
        with _explained(), closing(self._redis.pubsub()) as line:  # type: ignore[no-untyped-call]
            line.subscribe(CHANNEL)
            while not stopping.is_set():
                message = line.get_message(ignore_subscribe_messages=True, timeout=1.0)
                hear(message["data"].split() if message else [])

    def close(self) -> None:
        self._redis.close()
        self.celery.close()


def _split_tls(url: str) -> tuple[str, dict[str, Any]]:
    """redis-py and Celery spell these options differently, and Celery alone checks nothing."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url, {}
    query = dict(parse_qsl(parts.query))
    tls: dict[str, Any] = {name: query.pop(name) for name in list(query) if name.startswith("ssl_")}
    wanted = tls.get("ssl_cert_reqs", "required").upper().removeprefix("CERT_")
    if f"CERT_{wanted}" not in ssl.VerifyMode.__members__:
        raise BadInput(
            "ssl_cert_reqs in ARENA_BROKER_URL is not CERT_REQUIRED or CERT_NONE. Correct it."
        )
    by_name = TypeAdapter(bool).validate_python(tls.get("ssl_check_hostname", wanted != "NONE"))
    tls |= {"ssl_cert_reqs": ssl.VerifyMode[f"CERT_{wanted}"], "ssl_check_hostname": by_name}
    return parts._replace(query=urlencode(query)).geturl(), tls


def _celery(url: str, tls: dict[str, Any]) -> Celery:
    app = Celery("arena", set_as_current=False, fixups=[])
    app.conf.update(
        broker_read_url=url,
        broker_write_url=url,
        broker_use_ssl=tls,
        broker_transport_options={
            "socket_timeout": PATIENCE_SECONDS,
            "socket_connect_timeout": PATIENCE_SECONDS,
            "socket_keepalive": True,
            "max_retries": 0,
        },
        # A worker waits for Redis for ever; a sender never does, since it will send again.
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_publish_retry=False,
        task_ignore_result=True,
        accept_content=["json"],
        worker_enable_remote_control=False,
        worker_disable_rate_limits=True,
    )
    return app


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (redis.RedisError, KombuError, OSError) as error:
        raise StoreUnavailable(
            f"The broker cannot be used: {str(error).rstrip('.')}. Check that Redis is running "
            "at ARENA_BROKER_URL. Jobs wait in the database until it is."
        ) from error
