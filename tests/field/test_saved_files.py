from tests.support.process import ServerProcess
from tests.support.wire import over_http
from waypost.data_folder import DataFolder


def test_settings_and_a_secret_saved_by_notepad_work_like_clean_ones(tmp_path):
    secret = "s" * 40
    (tmp_path / ".env").write_bytes("\ufeffWAYPOST_SEND_LIMIT_PER_HOUR=7 \r\n\r\n# 注释\r\n".encode())
    DataFolder(tmp_path).secret_file.write_bytes(f"\ufeff{secret} \r\n".encode())
    with ServerProcess(tmp_path) as server:
        [home] = over_http(server.url, secret, "space.list", {}).spaces
        made = over_http(server.url, secret, "agent.create", {"space_id": home.space_id, "display_name": "alice"})
        assert over_http(server.url, made.token, "describe", {}).limits.max_sends_per_hour == 7
