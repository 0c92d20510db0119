import pytest
from hypothesis import given
from hypothesis import strategies as st

from release_observer.text import cap, clean, one_line, redact

DIGEST = "sha256:" + "ab12" * 16
# Put together here, so that secret scanners do not take this file for a leak.
FILLER = "Xy7" * 12
JWT = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln"
KEY = "PRIVATE" + " KEY"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:hunter2@db:5432/x", "postgres://[redacted]@db:5432/x"),
        ("https://t0ken@git.example/repo", "https://[redacted]@git.example/repo"),
        ("redis://:hunter2@cache", "redis://[redacted]@cache"),
        ("amqp://app:p@ss@broker/ is down", "amqp://[redacted]@broker/ is down"),
        ("amqp://app:a/b#c?d@broker failed", "amqp://[redacted]@broker failed"),
        ("dial app:hunter2@tcp(db:3306)/x", "dial [redacted]@tcp(db:3306)/x"),
        (
            'Get "https://blobs.example/l?X-Amz-Signature=ab&X-Amz-Date=1": EOF',
            'Get "https://blobs.example/l?[redacted]": EOF',
        ),
        ("from https://a.example/b?sv=1&sig=abc: 403 Forbidden", "from https://a.example/b?[redacted]: 403 Forbidden"),
        ("https://a.example/b?timeout=2s&k=v", "https://a.example/b?[redacted]"),
        (
            "post https://hooks.slack.com/services/T0/B0/x failed",
            "post https://hooks.slack.com/services/[redacted] failed",
        ),
        ("Authorization: Bearer abc sent", "Authorization: Bearer [redacted] sent"),
        ('{"Authorization":["Basic dTpw"]}', '{"Authorization":["Basic [redacted]"]}'),
        ("Cookie: a=1; session=2 sent", "Cookie: [redacted] sent"),
        ("with bearer 9f8e7d6c5b4a", "with bearer [redacted]"),
        ("Basic dXNlcjpwYXNz", "Basic [redacted]"),
        (f"bad {JWT} given", "bad [redacted] given"),
        ("host=db password=hunter2 user=app", "host=db password=[redacted] user=app"),
        ("DB_PASSWORD = 'two words' set", "DB_PASSWORD = [redacted] set"),
        ("DB_PASS=hunter", "DB_PASS=[redacted]"),
        ("password: hunter", "password: [redacted]"),
        ("password:hunter", "password:[redacted]"),
        ("API_TOKEN: word", "API_TOKEN: [redacted]"),
        ("token: a1b2c3d4", "token: [redacted]"),
        ("failed to fetch token: password=hunter", "failed to fetch token: [redacted]"),
        ('{"client_secret": "a \\" b", "id": 1}', '{"client_secret": [redacted], "id": 1}'),
        ('"{\\"apiKey\\":\\"a b\\",\\"id\\":1}"', '"{\\"apiKey\\":[redacted],\\"id\\":1}"'),
        ('{"auths":{"r":{"auth":"dTpw"}}}', '{"auths":{"r":{"auth":[redacted]}}}'),
        ("AWS_SECRET_ACCESS_KEY=abc/def", "AWS_SECRET_ACCESS_KEY=[redacted]"),
        ("AccountName=a;AccountKey=abc==", "AccountName=a;AccountKey=[redacted]"),
        ("run --db-password hunter --fast", "run --db-password [redacted] --fast"),
        (f"a -----BEGIN RSA {KEY}-----\nMII\n-----END RSA {KEY}----- b", "a [redacted] b"),
        (f"a -----BEGIN {KEY}-----\nMII cut short", "a [redacted]"),
        *(
            (shape.replace("%", "hunter2"), shape.replace("%", "[redacted]"))
            for shape in (
                "SECRET_KEY_BASE=% STRIPE_KEY=% pass=% --api-token-v2 % PORT=80",
                "PGPASSWORD=% DB_PASSWORD_PROD=% SENTRY_DSN=% MYSQL_PWD=% KEY=% secretKeyBase=% stripe.key=%",
                "secret_key_base: % X-Api-Key: % [db_pass] => % &{User:app Token:% Port:80}",
                "mysql -h db -uroot -p% shop; redis-cli -h cache -a % ping; sshpass -p % ssh",
            )
        ),
        ('{:password=>"x", :user=>"app"}', '{:password=>[redacted], :user=>"app"}'),
        ("""['api_key' => 'a b'] {"pass"=>"x"}""", """['api_key' => [redacted]] {"pass"=>[redacted]}"""),
        ("Config(password=b'a b', port=1)", "Config(password=[redacted], port=1)"),
        ("<password>hunter2</password> <user>app</user>", "<password>[redacted] <user>app</user>"),
        ("+ curl -u admin:x https://a.example", "+ curl -u [redacted] https://a.example"),
        ("curl --user 'admin:a b' -s", "curl --user [redacted] -s"),
        ("CREATE USER app IDENTIFIED BY 'a b';", "CREATE USER app IDENTIFIED BY [redacted];"),
        ("id AKIA" + "A1" * 8, "id [redacted]"),
        *((f"is {prefix}{FILLER}.", "is [redacted].") for prefix in ("ghp_", "glpat-", "xoxb-", "AIza", "sk-", "hvs.")),
        (
            f"toomanyrequests: You have reached your pull rate limit as 'acme': dckr_jti_{FILLER}=. You may upgrade",
            "toomanyrequests: You have reached your pull rate limit as [redacted] You may upgrade",
        ),
    ],
)
def test_credentials_are_redacted(text, expected):
    assert redact(text) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        'secret "db" not found',
        "couldn't find key password in Secret shop/db",
        f"registry.example:5000/app@{DIGEST}",
        f"docker-pullable://app@{DIGEST}",
        f"docker-pullable://app:1.2@{DIGEST}",
        f'Head "https://registry.example:5000/v2/app/manifests/{DIGEST}": EOF',
        "see https://wiki.example:8443/people/@team",
        'Post "https://127.0.0.1:44325/v?timeout=2s": dial tcp 127.0.0.1:44325: connect: connection refused',
        "failed to fetch oauth token: unexpected status: 401 Unauthorized",
        'failed to fetch anonymous token: Get "https://auth.example/token?scope=repository%3Aa%3Apull&service=r": EOF',
        "no basic auth credentials; Basic authentication failed; the bearer token expired",
        "failed to sync secret cache: timed out waiting for the condition",
        'failed to pull "registry.example/auth": not found',
        "registry.example/reset-password:1.2 and registry.example/token:v3",
        "exceeded quota: q, requested: count/secrets=1, used: count/secrets=9, limited: count/secrets=9",
        "must set automountServiceAccountToken=false",
        'password authentication failed for user "app"',
        "the --token flag is required",
        "Pod task-runner-with-a-long-name-6667b567df-j6nrs and sk-learn-model-server-6667b567df",
        "KeyError: 'DATABASE_URL'; jwt.InvalidTokenError: 'exp' is missing; second pass: failed",
        "PASSWORD_FILE=/run/secrets/db TOKEN_TTL=30 secretName=db topologyKey=zone key=value LOG_LEVEL=debug bypass=1",
        "Pod auth-proxy-6667b567df-j6nrs: Back-off pulling; selector auth-tier=web; dial tcp auth:8080",
        "docker run -u 1000:1000 app; python -u main.py; mysql -h db -P 3306; kubectl logs -p web",
        "write to owner@example.com",
    ],
)
def test_useful_text_is_kept(text):
    assert redact(text) == text


@pytest.mark.timeout(120)
@pytest.mark.parametrize(
    "unit",
    [
        *("a", " ", "://", "://a:", "a:", "http://", "http://a?ns=", "eyJ", "-eyJ", "bearer ", "sk-", "--a-", "@"),
        *("A", "aB", "a_", "KEY_", "a=", "-u ", "-u a", "mysql ", "mysql a ", "pass=>", "<pass>", "--pass ", 'pass=["'),
        *("token: ", "token=[redacted]", "-password:", 'token="\\', "cookie: a=", f"-----BEGIN {KEY}", "cookie: a=b; "),
    ],
)
def test_repetitive_text_does_not_hang(unit):
    # Quadratic matching would need hours for this, and linear matching needs a fraction of a second.
    assert redact(unit * (400_000 // len(unit)))


def test_a_credential_at_the_cut_does_not_show_in_part():
    text = " " * 4080 + "postgres://app:hunter2-and-more@db"
    assert "app:" not in clean(text, 100)


def test_controls_are_spelled_out():
    assert one_line("a\n\tb \x1b[2J\u202ec") == "a b \\x1b[2J\\u202ec"


def test_cap_marks_what_it_cuts():
    assert (cap("abcdef", 6), cap("abcdefg", 6)) == ("abcdef", "abc...")


@given(st.text(st.characters(codec=None)), st.integers(4, 80))
def test_any_text_becomes_one_short_encodable_line(text, limit):
    cleaned = clean(text, limit)
    assert len(cleaned) <= limit
    assert len(cleaned.encode().decode().splitlines()) <= 1
