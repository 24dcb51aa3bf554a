"""Servers of their own: logins, restarts, the public demo, and an HTTPS proxy."""

import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest
from gradio_client import Client, handle_file

from tests.browser.conftest import SLOWNESS
from tests.browser.test_accessibility import serious
from tests.pictures import CAT, TEXTURES, noise, save
from tests.serving import Server, Visitor, free_port


@pytest.fixture
def logins(tmp_path):
    (tmp_path / "logins").write_text("one:first secret\ntwo:sécond\n", "utf-8")
    return f"--logins={tmp_path / 'logins'}"


def test_logins_say_who_is_in_keep_work_apart_and_survive_a_restart(browser, tmp_path, logins):
    with Server(tmp_path, logins) as server:
        one = Visitor(browser, server.url)
        one.sign_in("one", "wrong")
        assert "Fewsight" in one.text("h1") and "don't match" in one.text("[role=alert]")
        assert not serious(one.page)
        one.sign_in("one", "first secret")
        one.upload(".class-card >> nth=0", [CAT])
        assert "Signed in as one" in one.text("#account")
        picture = server.url + one.page.get_attribute(".thumb img", "src")
        two = Visitor(browser, server.url)
        assert two.page.request.get(picture).status == 401
        two.sign_in("two", "sécond")
        two.ready()
        assert two.page.request.get(picture).status == 404 and one.page.request.get(picture).ok
        assert two.count("#project-menu .entry") == 0
        two.page.click("text=Sign out")
        two.page.wait_for_selector("[name=password]")
        assert two.page.request.post(server.url + "page/watch").status == 401

        files = [handle_file(TEXTURES / kind / f"{kind}-01.jpg") for kind in ("brick", "grass")]
        client = Client(
            server.url, auth=("one", "first secret"), verbose=False, analytics_enabled=False
        )
        assert client.predict(files, ["a", "b"], files[1:], api_name="/classify")[0]["label"] == "b"
        with pytest.raises(Exception, match="credentials"):
            Client(server.url, auth=("one", ""), verbose=False, analytics_enabled=False)
    with server:
        one.page.wait_for_selector("text=Please sign in again")
        one.sign_in("one", "first secret")
        one.ready()
        assert one.count(".class-card .thumb") == 1


def test_ctrl_c_ends_a_stuck_import_and_the_page_carries_on_after_a_restart(browser, tmp_path):
    with Server(tmp_path, prelude=SLOWNESS) as server:
        user = Visitor(browser, server.url)
        user.click("[data-key=sets] >> text=Textures")
        user.tab("Check")
        user.enter("[aria-label='Patient pattern']", r"-(\d+)")
        cases = user.text("#cases")
        user.send("#query-drop", [save(noise(0), tmp_path / "stuck-1.png")])
        while not any(tmp_path.glob("projects/*/*/incoming/*/lock")):
            time.sleep(0.05)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0  # the file would take ten minutes
        user.page.wait_for_selector("#local >> text=can't be reached")
    server.prelude = ""
    with server:  # the pattern now runs while torch is being imported
        user.page.wait_for_selector("text=stopped while it was adding files")
        user.ready()
        assert user.text("#cases") == cases and user.text("#local") == ""
        user.tab("Classify")
        user.click("text=+ Add a class")
        assert len(user.classes()) == 4 and not any(tmp_path.glob("projects/*/*/incoming/*"))


def test_the_public_demo_warns_in_plain_sight_and_says_when_a_visit_has_expired(browser, tmp_path):
    brief = "from demo.server import launch; launch._DEMO_IDLE_SECONDS = 3"
    with Server(tmp_path, "--public-demo", prelude=brief) as server:
        user = Visitor(browser, server.url)
        user.upload("#query-drop", [CAT])
        assert user.page.is_visible("text=Don't upload patients' images")
        user.page.wait_for_selector("text=Your visit to this demo has expired")
        assert user.count(".tile") == 0 and not list(tmp_path.rglob("*.png"))
        user.upload("#query-drop", [CAT])
        assert user.count(".tile") == 1


@contextmanager
def https_proxy(folder, target):
    """nginx, set up as docs/privacy.md says."""
    port, key, certificate = free_port(), folder / "key.pem", folder / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run(["openssl", *request, "-keyout", key, "-out", certificate], check=True)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/pid; events {{}}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate {certificate}; ssl_certificate_key {key};
                client_max_body_size 1m;
                location / {{ proxy_pass {target}; proxy_set_header Host $http_host; }}
            }}
        }}""")
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]) as nginx:
        try:
            while nginx.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
                time.sleep(0.05)
            yield f"https://127.0.0.1:{port}/"
        finally:
            nginx.terminate()


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_the_whole_job_behind_an_https_proxy(browser, tmp_path, logins):
    with Server(tmp_path, logins) as server, https_proxy(tmp_path, server.url) as url:
        user = Visitor(browser, url, ignore_https_errors=True)
        user.sign_in("one", "first secret")
        user.click("[data-key=sets] >> text=Textures")
        user.upload("#query-drop", [save(noise(0), tmp_path / "noise.png")])
        user.click(".tile")
        user.page.wait_for_function("document.querySelector('.whole-image').naturalWidth")
        user.press("Escape")
        assert len(user.results()) == 23
        user.send("#query-drop", [save(noise(0, 1000), tmp_path / "large.png")])
        user.page.wait_for_selector("#local >> text=refused it as too large")
        assert not user.errors and all(r.startswith((url, "data:", "blob:")) for r in user.requests)
        assert next(c for c in user.page.context.cookies() if "login" in c["name"])["secure"]

        files = [handle_file(TEXTURES / kind / f"{kind}-01.jpg") for kind in ("brick", "grass")]
        client = Client(url, auth=("two", "sécond"), ssl_verify=False, analytics_enabled=False)
        assert client.predict(files, ["a", "b"], files[1:], api_name="/classify")[0]["label"] == "b"
        foreign = {"origin": "https://elsewhere.example"}
        assert (
            httpx.post(url + "login", headers=foreign, verify=False, trust_env=False).status_code
            == 403
        )
