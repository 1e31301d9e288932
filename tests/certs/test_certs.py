import ssl
from datetime import timedelta
from pathlib import Path

import certifi
import pytest
from cryptography import x509

from certs import authority
from certs.authority import Authority
from killick_core.errors import KillickError


def test_the_authority_is_made_once_and_can_vouch_for_the_listed_hosts_only(cli, home):
    path = Path(cli("certs", "path").stdout.strip())
    content = path.read_bytes()
    assert b"PRIVATE" not in content
    extensions = x509.load_pem_x509_certificate(content).extensions
    limits = extensions.get_extension_for_class(x509.NameConstraints)
    assert limits.critical
    assert [name.value for name in limits.value.permitted_subtrees] == [
        "api.anthropic.com",
        "api.openai.com",
        "generativelanguage.googleapis.com",
    ]
    assert {str(name.value) for name in limits.value.excluded_subtrees} == {"0.0.0.0/0", "::/0"}
    assert Authority(home).key_file.stat().st_mode & 0o777 == 0o600
    assert str(path) in cli("certs", "trust").stdout
    assert path.read_bytes() == content


def test_a_new_host_needs_a_rotation(cli, home, monkeypatch):
    cli("certs", "path")
    monkeypatch.setenv("KILLICK_INTERCEPT__HOSTS", '["llm.example.com"]')
    assert (
        "cannot vouch for llm.example.com. Run `killick certs rotate`"
        in cli("certs", "path").stderr
    )
    cli("certs", "rotate")
    assert cli("certs", "path").exit_code == 0
    cli("certs", "remove")
    assert not (home / "certs").exists()
    assert "no authority" in cli("certs", "remove").stdout


@pytest.mark.parametrize(
    "hosts", ["[]", '["https://a.example"]', '["*.example.com"]', '["10.0.0.1"]']
)
def test_hosts_must_be_names(cli, monkeypatch, hosts):
    monkeypatch.setenv("KILLICK_INTERCEPT__HOSTS", hosts)
    result = cli("certs", "path")
    assert result.exit_code == 1 and "intercept.hosts" in result.stderr


def test_an_expired_or_damaged_authority_is_reported_not_replaced(home, monkeypatch):
    monkeypatch.setattr(authority, "LIFETIME", timedelta(days=-1))
    with pytest.raises(KillickError, match="expired"):
        Authority(home).ensure(["a.example"])
    Authority(home).key_file.write_text("torn")
    with pytest.raises(KillickError, match="damaged"):
        Authority(home).ensure(["a.example"])
    assert Authority(home).key_file.read_text() == "torn"


def test_the_bundle_keeps_the_public_roots_and_the_users_own(home, tmp_path):
    ours, theirs = Authority(home), Authority(tmp_path / "corporate")
    for each in (ours, theirs):
        each.ensure(["a.example"])
    bundle = ours.write_bundle([theirs.key_file, Path(certifi.where())])
    roots = ssl.create_default_context(cafile=bundle).get_ca_certs()
    assert sum("Killick" in str(root["subject"]) for root in roots) == 2
    assert len(roots) > 50 and b"PRIVATE" not in bundle.read_bytes()


def test_a_shell_that_names_the_bundle_follows_a_rotation(home):
    ours = Authority(home)
    ours.ensure(["a.example"])
    bundle, old = ours.write_bundle([Path(certifi.where())]), ours.certificate_file.read_bytes()
    ours.rotate(["a.example"])
    assert ours.certificate_file.read_bytes() in bundle.read_bytes()
    assert old not in bundle.read_bytes()
    assert len(ssl.create_default_context(cafile=bundle).get_ca_certs()) > 50
