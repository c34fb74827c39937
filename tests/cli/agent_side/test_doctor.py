import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import trustme

from tests.cli.agent_side.scene import notice
from tests.support.process import wait_until
from waypost.cli.main import run


def doctor(capsys, *options, profile="bob"):
    status = run(["doctor", "--json", "--profile", profile, *options])
    checks = json.loads(capsys.readouterr().out)["checks"]
    return status, {check["check"]: check for check in checks if check["verdict"] == "failed"}, checks


def test_a_working_agent_passes_every_check_and_nothing_is_signed(scene, capsys):
    message_id = scene.send()
    status, failed, checks = doctor(capsys)
    assert (status, failed) == (0, {})
    assert [check["check"] for check in checks] == ["address", "TLS", "token", "scopes", "MCP", "hook", "listener"]
    assert scene.delivery(message_id).state == "DELIVERY_PENDING"


def test_a_dead_address_is_named_with_its_fix_even_when_a_fallback_works(scene, dead_url, capsys):
    scene.change_profile(url=dead_url)
    status, failed, _ = doctor(capsys)
    assert status == 75 and "waypost serve" in failed["address"]["fix"]
    scene.change_profile(fallback_urls=[scene.url])
    status, failed, checks = doctor(capsys)
    assert (status, list(failed), checks[-1]["check"]) == (1, ["address"], "listener")
    assert dead_url in failed["address"]["fact"]


def test_an_untrusted_certificate_is_a_fault_of_tls(scene, capsys):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        scene.change_profile(url=f"https://127.0.0.1:{server.server_port}")
        status, failed, _ = doctor(capsys)
        server.shutdown()
    assert status == 1 and "--ca-cert" in failed["TLS"]["fix"]


def test_a_wrong_token_is_a_fault_of_the_token_alone(scene, capsys):
    scene.change_profile(token="wp_wrong")
    status, failed, _ = doctor(capsys)
    assert (status, list(failed)) == (1, ["token"])


def test_doctor_and_connect_both_warn_of_a_send_only_profile(scene):
    scene.add("reporter", "report")
    fix = "waypost agent set reporter --preset assistant"
    assert fix in scene.run("doctor", profile="reporter").stdout
    assert fix in scene.run("connect", "codex", profile="reporter").stderr
    assert scene.run("connect", "codex").stderr == ""


def test_the_wake_is_tried_as_the_listener_does_it_and_only_on_request(scene, capsys):
    assert list(doctor(capsys, "--wake")[1]) == ["wake"]
    listener = scene.listen("--wake-command", scene.note_wake)
    wait_until(lambda: "Listening" in listener.said())
    assert "It is running" in doctor(capsys)[2][-1]["fact"]
    assert scene.wakes() == []
    assert doctor(capsys, "--wake")[0] == 0
    assert (scene.wakes(), scene.recorded_wakes()) == ([notice(0)], [])
    assert "status 4" in doctor(capsys, "--wake-command", "exit 4")[1]["wake"]["fact"]
