import pytest

from lgcompat.deployments.config import configured
from lgcompat.deployments.store import Deployment
from lgcompat.errors import Refusal

PROD = "LGCOMPAT_DEPLOYMENT_EU_PROD"
URL = "https://agents.example"


def test_the_environment_describes_a_deployment():
    environ = {
        f"{PROD}_URL": URL,
        f"{PROD}_API_KEY": "key\n",
        f"{PROD}_HEADERS": '{"X-Auth-Scheme": "langsmith"}',
        f"{PROD}_REPOS": "Acme/Agents, labs/*",
        "LANGSMITH_API_KEY": "ambient",
    }
    repos = frozenset({"acme/agents", "labs/*"})
    assert configured(environ) == [
        Deployment("eu_prod", URL, "key", {"x-auth-scheme": "langsmith"}, repos)
    ]


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("postgres://u:p@db/app", "postgresql://u:p@db/app"),
        ("postgresql+psycopg://db/app/?sslmode=require", "postgresql://db/app?sslmode=require"),
        ("jdbc:postgresql://db/app?user=u", "postgresql://db/app?user=u"),
        ("postgresql:///app", "postgresql:///app"),
        (f' "{URL}/"\n', URL),
        ("HTTPS://agents.example/api/", f"{URL}/api"),
        ("sqlite+aiosqlite:////data/a=b.db", "sqlite:////data/a=b.db"),
        ("MongoDB+SRV://u:p@cluster/?w=1", "mongodb+srv://u:p@cluster?w=1"),
        ("mongodb://a:1,b:2/app?replicaSet=rs", "mongodb://a:1,b:2/app?replicaSet=rs"),
        ("sqlite://threads.db", "sqlite:///threads.db"),
        ("data/threads.sqlite", "sqlite:///data/threads.sqlite"),
    ],
)
def test_urls_work_as_people_have_them(typed, url):
    assert configured({}, [typed]) == [Deployment("default", url)]
    assert configured({f"{PROD}_URL": typed}) == [Deployment("eu_prod", url)]


def test_a_named_argument_takes_the_key_of_its_name():
    environ = {f"{PROD}_API_KEY": "key", f"{PROD}_HEADERS": "Authorization: Bearer a:b\r\n"}
    assert configured(environ, [f"EU-prod={URL}"]) == [
        Deployment("eu-prod", URL, "key", {"authorization": "Bearer a:b"})
    ]


def test_an_unnamed_argument_never_gets_the_key_of_another_address():
    environ = {"LGCOMPAT_DEPLOYMENT_URL": URL, "LGCOMPAT_DEPLOYMENT_API_KEY": "key"}
    assert configured(environ, ["https://other.example"]) == [
        Deployment("default", URL, "key"),
        Deployment("default_2", "https://other.example"),
    ]


def test_a_missing_secret_does_not_drop_the_deployment():
    assert configured({f"{PROD}_URL": "", f"{PROD}_API_KEY": ""}) == [Deployment("eu_prod", "")]


def test_every_problem_is_listed_and_none_is_quoted():
    environ = {
        "LGCOMPAT_DEPLOYMENT_A_URL": "redis://:SECRET@cache",
        "LGCOMPAT_DEPLOYMENT_B_API_KEY": "SECRET",
        "LGCOMPAT_DEPLOYMENT_C_APIKEY": "SECRET",
        "LGCOMPAT_DEPLOYMENT_D_URL": URL,
        "LGCOMPAT_DEPLOYMENT_D_HEADERS": '{"a": "SECRET\\r\\nHost: elsewhere"}',
        "LGCOMPAT_DEPLOYMENT_E_URL": URL,
        "LGCOMPAT_DEPLOYMENT_E_REPOS": "*",
        "LGCOMPAT_DEPLOYMENT_F_URL": URL,
        "LGCOMPAT_DEPLOYMENT_F_API_KEY": "SECRET\u200b",
    }
    with pytest.raises(Refusal) as refused:
        configured(environ, [f"g={URL}", f"g={URL}"])
    assert len(str(refused.value).splitlines()) == 7
    assert "SECRET" not in str(refused.value)
