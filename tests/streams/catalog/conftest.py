import itertools
import threading

import pytest

from tests.streams.catalog.models import ORDERS

_numbers = itertools.count()


class Site:
    """One server for all tests. Each puts a catalog of its own behind it."""

    def __init__(self, folder):
        pytest.importorskip("fastapi")
        from pipeproof.streams.catalog import Catalog
        from pipeproof.streams.server import running

        Catalog.create(folder / "first.db")
        self._catalog = Catalog(folder / "first.db")
        listener = running.listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._server = running.server_for(self._catalog, is_local=True)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def show(self, location):
        self._catalog.close()
        self._catalog.__init__(location)
        return self.url

    def stop(self):
        self._server.should_exit = True
        self._thread.join()
        self._catalog.close()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    yield site
    site.stop()


def _new_database(request, tmp_path):
    pytest.importorskip("sqlalchemy")
    if request.param != "postgresql":
        return str(tmp_path / "catalog.db")
    url, schema = request.getfixturevalue("postgres"), f"catalog_{next(_numbers)}"
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    return f"{url}?options=-csearch_path%3D{schema}"


DATABASES = ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)]


@pytest.fixture(params=DATABASES)
def database(request, tmp_path):
    """A place that has no catalog yet."""
    return _new_database(request, tmp_path)


@pytest.fixture(params=[*DATABASES, pytest.param("http", marks=pytest.mark.slow)])
def admin(request, tmp_path):
    """An empty catalog, as its administrator."""
    location = _new_database(request, tmp_path)
    from pipeproof.streams.catalog import Catalog, connect

    token = Catalog.create(location)
    if request.param == "http":
        location = request.getfixturevalue("site").show(location)
    with connect(location, token) as catalog:
        yield catalog


class Shop:
    """`shop` provides the channel `orders`. `billing` and `mail` have views, and `quality` is the processor."""

    def __init__(self, admin):
        self.admin = admin
        for name in ("shop", "billing", "mail", "quality", "stranger"):
            setattr(self, name, admin.using(admin.add_application(name)))
        self.shop.upload(ORDERS)
        self.shop.add_channel("orders", "Orders", "nats://127.0.0.1:4222", definition="As they are placed")
        self.shop.set_view("orders", ["id", "discount", "lines"], "billing")
        self.shop.set_view("orders", ["id", "customer.name"], "mail")
        self.shop.grant("orders", "quality", "processor")


@pytest.fixture
def shop(admin):
    return Shop(admin)


@pytest.fixture
def local(tmp_path, monkeypatch):
    """A shop in ./catalog.db, with the administrator's token in the environment."""
    pytest.importorskip("sqlalchemy")
    from pipeproof.streams.catalog import Catalog, connect

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PIPEPROOF_CATALOG", raising=False)
    monkeypatch.setenv("PIPEPROOF_TOKEN", Catalog.create("catalog.db"))
    with connect() as admin:
        yield Shop(admin)
