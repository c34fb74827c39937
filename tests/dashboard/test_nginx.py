"""A plain `reflex export`, behind the shipped nginx file, over HTTPS."""

import os
import shutil
import ssl
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import httpx
import pytest
import trustme

from tests.dashboard.shipping import exchange_mail, free_port, is_listening
from tests.support.installing import copy_of_checkout
from tests.support.process import environment, wait_until
from waypost.client.tls import Tls

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not NGINX and not os.environ.get("CI"), reason="nginx is not installed"),
    pytest.mark.timeout(900),
]


def export_into(folder, checkout):
    subprocess.run([sys.executable, "-m", "reflex", "export"], cwd=checkout, env=environment(), check=True)
    with zipfile.ZipFile(checkout / "frontend.zip") as exported:
        exported.extractall(folder)


def nginx_command(folder, site_file, replacements):
    for example, ours in replacements.items():
        assert example in site_file
        site_file = site_file.replace(example, ours)
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
        f"http {{ types {{ text/html html; text/css css; text/javascript js; image/svg+xml svg; }} {scratch}\n"
        f"{site_file} }}"
    )
    return [NGINX, "-c", folder / "nginx.conf", "-e", "stderr"]


def test_the_exported_dashboard_works_behind_nginx(tmp_path, start_server, open_browser):
    checkout, port = copy_of_checkout(tmp_path / "checkout"), free_port()
    export_into(tmp_path / "frontend", checkout)
    url = f"https://localhost:{port}"
    backend = start_server(public_origin=url)

    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    issued = authority.issue_cert("localhost")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "fullchain.pem")
    issued.private_key_pem.write_to_path(tmp_path / "privkey.pem")
    replacements = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8787": backend.url.removeprefix("http://"),
        "/etc/waypost": str(tmp_path),
        "/srv/waypost": str(tmp_path),
    }
    with subprocess.Popen(nginx_command(tmp_path, (checkout / "deploy/nginx.conf").read_text(), replacements)) as nginx:
        try:
            wait_until(lambda: is_listening(port))
            page = open_browser(SimpleNamespace(url=url), signed_in=False, ignore_https_errors=True)
            exchange_mail(page, url, backend.secret, Tls(ca_cert=tmp_path / "ca.pem"))
            assert [cookie["secure"] for cookie in page.context.cookies()] == [True]

            trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
            outside = httpx.Client(base_url=url, verify=trust, timeout=60)
            for path in ("/", "/login", "/messages/any"):
                policy = outside.get(path).headers["content-security-policy"]
                assert "script-src 'self' 'sha256-" in policy
                assert "frame-ancestors 'none'" in policy
            assert outside.post("/mcp", json={}).status_code == 401
        finally:
            nginx.terminate()
