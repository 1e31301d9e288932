import base64
import json
import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from killick_core.redact import redact, redact_json, secrets_in, without

BODY = "a1B2c3D4e5F6g7H8i9J0k1L2"
PASSWORD, HEX = "Tr0ub4dor3x", "9f8e7d6c5b4a3928" * 2


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("my key is {}, keep it", f"sk-ant-api03-{BODY}"),
        ("use {} for CI", f"ghp_{BODY}"),
        ("id {}", "AKIA" + "ABCD1234" * 2),
        ("postgres://app:{}@db.internal/shop", "p@ss-word"),
        ("Authorization: Bearer {}", BODY),
        ("export DB_PASSWORD={}", "swordfish"),
        ('{{"api_key": {}}}', f'"{BODY}"'),
        ("Remember that the staging password is {}.", "hunter2"),
        ("the password for the admin user is {}", "swordfish"),
        ("our deploy token is {}", BODY),
        ("DB_PASS={}", "swordfish"),
        ("MAPS_KEY={}", BODY),
        ("AWS_SECRET_ACCESS_KEY={}", f"/{BODY}+abcdefghijklmn"),
        ("first line\nthe staging creds are {}\nlast line", "admin:hunter2"),
        ("the wifi pw is {}", "hunter22"),
        ("curl -s -u admin:{} localhost", "swordfish"),
        ("mysql -h db.internal -u root -p{} shop", "swordfish"),
        ("docker login -u bob -p {} registry.internal", "swordfish"),
        ("curl -H 'Cookie: session={}' localhost", f"{BODY}; csrf={BODY}"),
        ("<password>{}</password>", "swordfish"),
        ("DB_PASSWORD={}", "$3cretPw"),
        ("the password is {}", "%Tr0ub4dor"),
        ("my password's {}", "hunter22"),
        ("git clone https://{}@git.internal/shop", BODY),
        ("GET /maps?key={}&zoom=3", BODY),
        ("postgres://app:{}@db.internal/shop", "S3cr/et+Pw"),
        ("the password for staging: {}", "Tr0ub4dor3"),
        ("the staging password is {}", "Summer2024ing"),
        ("the staging password is {}", "$ecret123x"),
        ("the wifi password is {}", "Beijing"),
        ("the staging pass is {}", "Tr0ub4dor3"),
        ("DB_PASSWORD={}", "Spring"),
        ("DB_PASSWORD={} make test", "amazing"),
        ("  POSTGRES_PASSWORD: {}", "amazing"),
        ("**Password:** {}", "Xk29fj3Lq0"),
        ("- **Password**: {}", "swordfish"),
        ("**API key:** {}", "`9f8e7d6c5b4a39281706f5e4d3c2b1a0`"),
        ("__Token:__ {} (staging)", "a81f9c2e77d04b5c"),
        ("`DB_PASSWORD`: {}", "`Xk29fj3Lq2`"),
        ("the staging password is:\n{}\nThanks", "swordfish"),
        ("**API key:**\n\n```\n{}\n```", BODY),
        ("credentials for staging: password={}", "swordfish"),
        ("password = {}", 'b"swordfish"'),
        ("connect(api_key={})", f"r'{BODY}'"),
        ("var password = {};", '@"swordfish"'),
        ("пароль {}", "abc12345"),
        ("数据库密码是{}", "abc12345"),
        ("{}", f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n-----END RSA PRIVATE KEY-----"),
    ],
)
def test_a_secret_is_removed_and_its_sentence_kept(template, secret):
    assert redact(template.format(secret)) == template.format("[REDACTED]")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("DB_PASSWORD_PROD={}", PASSWORD),
        ("DB_PASSWORD={}", "Fig(!)Tree77"),
        ("jwt.verify(signed, '{}')", PASSWORD),
        ("INSERT INTO staff (id, password, role) VALUES (4, '{}', 'owner');", PASSWORD),
        ("Cookie: lang=en; sid={}", BODY),
        ("The initial password was made for ops@db: {}", PASSWORD),
        ("it refuses the password ({}) today", PASSWORD),
        (" name | token\n------+------\n ci   | {}", BODY),
        ('password: str = "{}"', PASSWORD),
        ('val dbPassword: String = "{}"', PASSWORD),
        ('char password[] = "{}";', PASSWORD),
        ('os.getenv("DB_PASSWORD", "{}")', PASSWORD),
        ("define('DB_PASSWORD', '{}');", PASSWORD),
        ('props.setProperty("password", "{}");', PASSWORD),
        ('const pw = process.env.DB_PASSWORD || "{}";', PASSWORD),
        ("POSTGRES_PASSWORD: ${{DB_PASSWORD:-{}}}", PASSWORD),
        ('dataSource.setPassword("{}");', PASSWORD),
        ('password <- "{}"', PASSWORD),
        ('{{\\"user\\":\\"app\\",\\"password\\":\\"{}\\"}}', PASSWORD),
        ("- name: DB_PASSWORD\n  value: {}", PASSWORD),
        ('{{"name": "DB_PASSWORD", "value": "{}"}}', PASSWORD),
        ('<add key="SmtpPassword" value="{}" />', PASSWORD),
        ('<property name="hibernate.connection.password">{}</property>', PASSWORD),
        ('variable "db_password" {{\n  type = string\n  default = "{}"\n}}', PASSWORD),
        ("ParameterKey=DBPassword,ParameterValue={}", PASSWORD),
        ("CREATE USER app IDENTIFIED BY '{}';", PASSWORD),
        ("ALTER ROLE app WITH PASSWORD '{}';", PASSWORD),
        ("redis-cli -h cache -a {} ping", PASSWORD),
        ("mongosh -u root -p {}", PASSWORD),
        ("sqlcmd -S db -U sa -P '{}'", PASSWORD),
        ("influx --password {} --host x", PASSWORD),
        ("keytool -list -storepass {}", PASSWORD),
        ("openssl pkcs12 -in a.p12 -passin pass:{}", PASSWORD),
        ("echo '{}' | sudo -S apt update", PASSWORD),
        ('echo "root:{}" | chpasswd', PASSWORD),
        ("htpasswd -bc .htpasswd admin {}", PASSWORD),
        ("sqlplus scott/{}@orcl", PASSWORD),
        ("ENV DB_PASSWORD {}", PASSWORD),
        ("requirepass {}", PASSWORD),
        ("machine api.internal login deploy password {}", PASSWORD),
        ("db.internal:5432:shop:app:{}", PASSWORD),
        ("app:{}@tcp(db:3306)/shop", PASSWORD),
        ('requests.get(url, auth=("admin", "{}"))', PASSWORD),
        ('smtp.login("ops@shop.test", "{}")', PASSWORD),
        ('ConvertTo-SecureString "{}" -AsPlainText', PASSWORD),
        ("| Service | User | Password |\n|---|---|---|\n| Grafana | admin | {} |", PASSWORD),
        ("| Password | `{}` |", PASSWORD),
        ("user,password,role\nadmin,{},owner", PASSWORD),
        ("the credentials are admin / {}", PASSWORD),
        ("Login: ops@shop.test / {}", PASSWORD),
        ("log in as admin with password {} and open the settings", PASSWORD),
        ("use {} as the password", PASSWORD),
        ("the database password has been changed to {}", PASSWORD),
        ("Password (staging): {}", PASSWORD),
        ("Server=db;User Id=sa;Password={};Encrypt=true", PASSWORD),
        ('psk="{}"', PASSWORD),
        ('dbPass = "{}"', PASSWORD),
        ("das Passwort ist {}", PASSWORD),
        ("senha: {}", PASSWORD),
        ('api_key: str = "{}"', BODY),
        ('const API_KEY: &str = "{}";', BODY),
        ('os.environ["API_TOKEN"] = "{}"', BODY),
        ("STRIPE_KEY_LIVE={}", BODY),
        ('token = os.environ.get("TOKEN") or "{}"', BODY),
        ('headers.set("x-api-key", "{}")', BODY),
        ("<apiKey>{}</apiKey>", BODY),
        ("<key>APIKey</key>\n<string>{}</string>", BODY),
        ('{{"auths": {{"registry.internal": {{"auth": "{}"}}}}}}', BODY),
        ("Authorization: Token {}", BODY),
        ('{{"Authorization": "{}"}}', BODY),
        ("aws configure set aws_secret_access_key {}", BODY),
        ('gh secret set DEPLOY --body "{}"', BODY),
        ("echo {} | docker login -u ci --password-stdin", BODY),
        ("deploy --token {}", BODY),
        ("here is the key you asked for, it expires on Friday {}", BODY),
        ("Ocp-Apim-Subscription-Key: {}", BODY),
        ("api_key: >-\n  {}", BODY),
        ("export VAULT_ADDR=x; use hvs.{}", BODY),
        ("sb_secret_{}", BODY),
        ("dckr_pat_{}", BODY),
        ("GOCSPX-{}", BODY),
        ("dp.st.prod.{}", BODY),
        ("https://api.telegram.org/bot7301948265:AA{}k3Vd9Qx2a/sendMessage", BODY),
        ("sbp_{}", HEX + HEX[:8]),
        ("Datadog key {}", HEX),
    ],
)
def test_an_everyday_form_loses_its_secret(template, secret):
    redacted = redact(f"Before\n{template.format(secret)}\nAfter")

    assert secret not in redacted
    assert redacted.startswith("Before\n") and redacted.endswith("\nAfter")
    assert redacted.count("[REDACTED]") == 1


def test_a_secret_is_hidden_in_an_excerpt_that_lost_its_label():
    original = f"- name: DB_PASSWORD\n  value: '{PASSWORD}'\n- name: REGION\n  value: eu-west-1"
    excerpt = f"  value: '{PASSWORD}'\n  value: eu-west-1"

    assert without(secrets_in(original), excerpt) == "  value: '[REDACTED]'\n  value: eu-west-1"


def test_json_stays_valid():
    document = json.dumps({"notes": [f'api_key: str = "{BODY}"', "plain"], "count": 2})

    cleaned = json.loads(redact_json(document))

    assert cleaned == {"notes": ["api_key: str = [REDACTED]", "plain"], "count": 2}


@pytest.mark.parametrize(
    "text",
    [
        "The password is stored in the vault.",
        "Passwords are hashed with argon2id.",
        "The token is refreshed hourly.",
        "max_tokens=4096",
        "api_key = os.environ['API_KEY']",
        "password: str",
        "if password is None:",
        "login(password=password, refresh_token=refresh_token)",
        "self.key_password = key_password",
        "token = base64.b64encode(pair).decode()",
        'user_pass = f"{user}:{password}"',
        "CACHE_KEY = 'orders_by_customer'",
        "token_file=/run/secrets/token, or TOKEN=/run/secrets/token",
        "npm_config_registry_fallback_url",
        "TOKEN=$GITHUB_TOKEN",
        "password=$1 and PASSWORD=%DB_PASSWORD% and password=%s",
        "docker run --name mysql -p 3306:3306 mysql, then mysql -u root -p shop",
        "GET /settings?key=theme from https://deploy@git.internal",
        "The password's length is checked.",
        "**Password:** must be twelve characters long.",
        "- `password`: the user's password",
        "**Token:** refreshed hourly",
        "Password for staging: ask Dana",
        "The second pass is 1200ms, so pass sha256sum the file.",
        "user = User(password=hashed)",
        "$password = $newPassword; $token = $s3Token;",
        "if not password:\n    return\nsecret:\n  sha256:\n    name: x",
        "--- PASS: TestRetry/after_2 (0.00s)",
        "The cache key is user_id2.",
        "See commit 9fbd47ba1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e6f on http://localhost:8000/a@b",
        "PASSWORD_MIN_LENGTH=12 TOKEN_URL=https://id.internal/oauth2 API_KEY_ID=key2024prod",
        'secret_name = "prod-db-v2", token_type: "bearer2"',
        'os.getenv("DB_PASSWORD", "") or fields("password", "email")',
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db-2024",
        "- name: LOG_LEVEL\n  value: debug123",
        "| Setting | Meaning |\n|---|---|\n| `password` | Required, from the vault |",
        "| Test | Pass |\n|---|---|\n| login | yes |",
        "redis-cli -a $REDIS_PASSWORD ping, or docker login --password-stdin",
        "Users are identified by email, and the login is at /auth/v2/login.",
        "Fixed the token refresh in commit 9fbd47ba1c2d3e4f5a6b7c8d9e0f1a2b3c4d5e6f",
        "TestTokenUsage_CountsCachedInput2 passes, as does api_v2_list_all_open_orders",
        '"resetPassword": "Reset your password?"',
        "Use the task-runner-with-a-long-name package.",
    ],
)
def test_talk_about_secrets_is_left_alone(text):
    assert redact(text) == text


BEGIN, END = "-----BEGIN OPENSSH PRIVATE KEY-----", "-----END OPENSSH PRIVATE KEY-----"
LINE = (BODY * 3)[:64]


@pytest.mark.parametrize(
    "key",
    [
        f"{BEGIN}\n{LINE}\n{LINE}",
        f"{BEGIN}\r\n{LINE}\r\nAb==",
        f"{BEGIN}\\n{LINE}\\nAb\\n{END}",
        f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A1B\n\n{LINE}\n{END}",
        f"{BEGIN}\nid_rsa:2:{LINE}\nid_rsa:3:{BODY}\nid_rsa:4:{END}",
    ],
)
def test_a_private_key_goes_and_what_follows_it_stays(key):
    assert redact(f"Key:\n{key}\n\n## Rollback") == "Key:\n[REDACTED]\n\n## Rollback"


@pytest.mark.parametrize("size", [48, 138, 1218])
@pytest.mark.parametrize(
    "written",
    [
        lambda key: json.dumps(key)[1:-1].replace("/", "\\/"),  # by PHP
        lambda key: json.dumps(key)[1:-1].replace("+", "\\u002B"),  # by .NET
        lambda key: key.replace("\n", "\n-"),  # removed in a diff
        lambda key: textwrap.fill(key, 26, break_on_hyphens=False).replace("\n", " ", 1),
        lambda key: key.replace("\n", "\n2026-01-01T10:00:00.123Z app[web.1]: "),
        lambda key: "\n".join(textwrap.fill(line, 50) for line in key.split("\n")),
    ],
)
def test_a_whole_key_goes_however_it_was_copied(written, size):
    lines = textwrap.wrap(base64.b64encode(random.Random(size).randbytes(size)).decode(), 64)
    key = written("\n".join([BEGIN, *lines, END]))
    assert redact(f"Key:\n{key}\n\n## Rollback") == "Key:\n[REDACTED]\n\n## Rollback"


@pytest.mark.parametrize(
    "rest", ["", f"It ends with {END}.", f"Call `loadPEMPrivateKey`, which reads up to {END}."]
)
def test_a_guide_that_mentions_a_key_is_whole(rest):
    guide = f"It starts with `{BEGIN}`.\n\n## Rollback\n\nRun `make rollback`. {rest}"
    assert redact(guide) == guide


@given(st.lists(st.sampled_from(["password", " is ", "=", BODY, '"', " ", "token", "://a:", "@"])))
def test_redacting_twice_changes_nothing(pieces):
    once = redact("".join(pieces))
    assert redact(once) == once
