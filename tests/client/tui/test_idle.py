import grpc._common

import farhand_client.tui.connection  # noqa: F401


def test_grpc_still_heeds_the_private_setting_that_lets_an_idle_chat_sleep():
    waits = []
    grpc._common.wait(lambda timeout: waits.append(timeout), lambda: bool(waits))
    assert waits == [5]
