def test_each_permission_request_is_told_alone_with_its_own_link_and_none_of_its_input(owner, alice, receiver):
    owner.call("channel.add", url=f"json://127.0.0.1:{receiver.port}/notify", include_subject=True)
    asked = []
    for _ in range(2):
        alice.send(kind="question")
        asked.append(alice.call("permission.ask", tool="Bash", folder="/work/shop", input={"command": "secret"}))
    for request, told in zip(asked, receiver.wait_for(4)[1::2], strict=True):
        headline, link = told.json["message"].splitlines()
        assert headline == "@alice waits for your permission: Bash · shop"
        assert link.endswith(f"/messages/{request.message_id}?space={owner.space_id}")
