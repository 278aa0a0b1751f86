"""A real PgBouncer, Redis over TLS, and a real proxy, each on loopback."""

import os
import socket
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import text

import arena as library
from arena.errors import BadInput, StoreUnavailable
from arena.services.site import Site
from arena.settings import Settings
from arena.workers.broker import Broker
from tests.support.arenas import ADMIN_TOKEN, LocalArena
from tests.support.certificates import self_signed
from tests.support.endpoint import Endpoint
from tests.support.programs import find_program, free_port, wait_for

pytestmark = pytest.mark.slow


@contextmanager
def running(program, port, configuration):
    def listens():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (folder / "configuration").write_text(configuration)
        command = [find_program(program), *["-d", "-c"] * (program == "tinyproxy"), "configuration"]
        # PgBouncer refuses to run as root.
        user = "nobody" if program == "pgbouncer" and os.geteuid() == 0 else None
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, user=user))
        stack.callback(process.kill)
        wait_for(listens, program)
        yield


def test_postgresql_behind_pgbouncer_in_transaction_mode(postgres, tmp_path):
    port, url = free_port(), postgres.new_database()
    configuration = (
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=arena\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nserver_reset_query_always = 1\n"
    )
    pooled = url.replace(f":{postgres.port}/", f":{port}/")
    settings = Settings(
        data_dir=tmp_path, database_url=pooled, admin_token=ADMIN_TOKEN, ladder=False
    )
    with running("pgbouncer", port, configuration), closing(Site.open(settings)) as site:
        arena = LocalArena(site)
        cup = arena.post("/tournaments", name="Cup", game="tic_tac_toe", episodes=4)
        arena.work()
        assert arena.get(f"/tournaments/{cup['id']}")["status"] == "finished"
        with site.database.writing() as db:
            assert db.scalar(text("SHOW idle_in_transaction_session_timeout")) == "30s"


def test_redis_over_tls_is_verified_however_that_is_spelt(tmp_path):
    port, pem = free_port(), self_signed(tmp_path / "redis.pem", "localhost")
    configuration = (
        f'port 0\ntls-port {port}\nbind 127.0.0.1\nsave ""\ntls-auth-clients no\n'
        f"tls-cert-file {pem}\ntls-key-file {pem}\n"
    )

    numbers = count()  # Celery shares connections between equal addresses.

    def works(query, host="localhost"):
        outcomes = set()
        with closing(Broker(f"rediss://{host}:{port}/{next(numbers)}?{query}")) as broker:
            for deed in (broker.check, lambda: broker.wake("cpu", 1)):
                try:
                    outcomes.add(deed() is None)
                except StoreUnavailable:
                    outcomes.add(False)
        [both] = outcomes
        return both

    with running("redis-server", port, configuration):
        for spelling in ("ssl_cert_reqs=CERT_REQUIRED", "ssl_cert_reqs=required", ""):
            assert works(f"{spelling}&ssl_ca_certs={pem}")
            assert not works(spelling)
            assert not works(f"{spelling}&ssl_ca_certs={pem}", host="127.0.0.1")
        assert works("ssl_cert_reqs=CERT_NONE")
    with pytest.raises(BadInput, match="ssl_cert_reqs"):
        Broker("rediss://localhost?ssl_cert_reqs=yes")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_an_llm_is_called_through_a_proxy(tmp_path, scheme):
    port, pem = free_port(), self_signed(tmp_path / "model.pem", "localhost")
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem)
    configuration = f"Port {port}\nListen 127.0.0.1\nBasicAuth ann secret\nLogLevel Critical\n"
    with (
        running("tinyproxy", port, configuration),
        Endpoint(tls=tls if scheme == "https" else None) as endpoint,
    ):
        url = f"{scheme}://localhost:{endpoint.port}/v1"
        spec = (
            f"llm:m,base_url={url},ca_file={pem},retry_seconds=0,proxy=http://{{}}127.0.0.1:{port}"
        )
        refused = library.play("tic_tac_toe", spec.format("ann:wrong@"), "random", episodes=2)
        assert (refused.episodes, endpoint.requests) == (0, [])
        played = library.play("tic_tac_toe", spec.format("ann:secret@"), "random", episodes=2)
        assert played.episodes == 2
        assert "secret" not in played.model_dump_json()
        assert "wrong" not in refused.model_dump_json()


def test_only_an_administrators_endpoint_may_have_a_proxy(make_arena):
    arena, port = make_arena(allowed_endpoints="127.0.0.1"), free_port()
    configuration = f"Port {port}\nListen 127.0.0.1\nLogLevel Critical\n"
    with running("tinyproxy", port, configuration), Endpoint() as endpoint:
        options = {"base_url": endpoint.url, "proxy": f"http://127.0.0.1:{port}"}
        refusal = arena.member("ann").register("llm:m", status=422, **options)
        assert "only an administrator's" in refusal["detail"]
        with_password = options | {"proxy": f"http://a:b@127.0.0.1:{port}"}
        assert "password" in arena.register("llm:m", status=422, **with_password)["detail"]
        agent = arena.admitted(arena.register("llm:m", **options))
        assert agent["status"] == "active"
        assert all("tinyproxy" in request.headers["via"] for request in endpoint.requests)
        assert "proxy" not in arena.nobody.get(f"/agents/{agent['id']}")["options"]
