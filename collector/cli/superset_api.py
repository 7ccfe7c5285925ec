"""Reads all of a Superset, or fails: what a failed page held must not be taken to be gone."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import httpx2
import msgspec
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from model.errors import InvalidError, UnavailableError, UpriverError
from model.readers.findings import Json
from model.readers.superset.answers import Chart, Dashboard, Dataset, Login, Rule, Superset

T = TypeVar("T")
PAGE_SIZE, PASSES, THREADS = 100, 3, 4


class Credentials(NamedTuple):
    """Either a `token` or the others."""

    username: str | None
    password: str | None
    provider: str
    token: str | None


class _ForbiddenError(UpriverError):
    pass


class _Page(msgspec.Struct):
    count: int
    result: list[Json]


class _One(msgspec.Struct):
    result: Json


class _Granted(msgspec.Struct):
    access_token: str


class SupersetApi:
    def __init__(self, url: str, credentials: Credentials) -> None:
        self._url, self._credentials, self._token = url, credentials, credentials.token
        self._http = httpx2.Client(base_url=f"{url}/api/v1", timeout=httpx2.Timeout(120, connect=5))

    def everything(self) -> Superset:
        self._token = self._token or self._log_in()
        login, rules = Login(), None
        with suppress(_ForbiddenError):
            login = self._shaped(self._one("/me/roles/"), Login)
        datasets = self._shaped(self._in_detail("dataset"), list[Dataset])
        charts = self._shaped(self._in_detail("chart"), list[Chart])
        dashboards = self._shaped(self._in_detail("dashboard"), list[Dashboard])
        with suppress(_ForbiddenError):
            rules = self._shaped(self._listed("rowlevelsecurity"), list[Rule])
        uris = {number: self._uri(number) for number in {dataset.database.id for dataset in datasets}}
        for dataset in datasets:
            dataset.database.sqlalchemy_uri = uris[dataset.database.id]
        return Superset(login, datasets, charts, dashboards, rules)

    def _log_in(self) -> str:
        username, password, provider, _ = self._credentials
        reply = self._send(
            "POST", "/security/login", {"username": username, "password": password, "provider": provider}
        )
        if reply.status_code in (400, 401, 403):
            raise InvalidError(f"Superset at {self._url} refused the login of {username}; check its name and password")
        return self._decoded(reply, _Granted).access_token

    def _uri(self, database: int) -> str | None:
        """Superset masks its password."""
        with suppress(_ForbiddenError):
            return self._shaped(self._one(f"/database/{database}/connection").get("sqlalchemy_uri") or "", str)
        return None

    def _in_detail(self, kind: str) -> list[Json]:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(lambda item: item | self._one(f"/{kind}/{item['id']}"), self._listed(kind)))

    def _listed(self, kind: str) -> list[Json]:
        """The latest changed come first, so an edit shifts the pages. Then some come twice, and the count shows it."""
        for _ in range(PASSES):
            items: dict[object, Json] = {}
            counts, fetched = set(), 0
            for number in range(1_000_000):
                page = self._get(f"/{kind}/?q=(page:{number},page_size:{PAGE_SIZE})", _Page)
                items |= {self._shaped(item.get("id"), int): item for item in page.result}
                counts.add(page.count)
                if not page.result or (fetched := fetched + len(page.result)) >= page.count:
                    break
            if counts == {len(items)}:
                return list(items.values())
        raise UpriverError(f"the pages of Superset's {kind} list hold {len(items):,} of {max(counts):,}; try again")

    def _one(self, path: str) -> Json:
        return self._get(path, _One).result

    def _get(self, path: str, shape: type[T]) -> T:
        # A login lasts for 15 minutes.
        if (reply := self._send("GET", path)).status_code == 401 and not self._credentials.token:
            self._token = self._log_in()
            reply = self._send("GET", path)
        return self._decoded(reply, shape)

    @retry(
        retry=retry_if_exception_type(UnavailableError),
        stop=stop_after_attempt(3),
        wait=wait_exponential(0.5),
        reraise=True,
    )
    def _send(self, method: str, path: str, body: Json | None = None) -> httpx2.Response:
        headers = {"Authorization": f"Bearer {self._token}"} if method == "GET" else {}
        try:
            reply = self._http.request(method, path, json=body, headers=headers)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise UpriverError(f"no Superset answers at {self._url} ({error})") from None
        except httpx2.HTTPError as error:
            raise UnavailableError(f"the request to {self._url} for {path} failed: {error}") from None
        if reply.status_code in (429, 500, 502, 503, 504):
            raise UnavailableError(f"Superset at {self._url} answered {reply.status_code} for {path}")
        return reply

    def _decoded(self, reply: httpx2.Response, shape: type[T]) -> T:
        status, asked = reply.status_code, reply.request.url.path
        if status == 403:
            raise _ForbiddenError(f"Superset at {self._url} does not let this login read {asked}")
        if status in (401, 422):
            raise InvalidError(f"Superset at {self._url} does not accept this login's token for {asked}")
        if reply.is_redirect:
            raise InvalidError(f"{self._url} redirects to {reply.headers.get('Location')}; give Superset's own address")
        if status == 200:
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(reply.content, type=shape)
        if shape is _Granted:
            raise InvalidError(f"what answers at {self._url} is not Superset: {asked} gave {status} and no token")
        raise UpriverError(f"Superset at {self._url} answered {status} for {asked}, and not with what was asked for")

    def _shaped(self, answer: Any, shape: type[T]) -> T:
        try:
            return msgspec.convert(answer, shape)
        except msgspec.ValidationError as error:
            raise UpriverError(f"an answer of Superset at {self._url} is not understood: {error}") from None
