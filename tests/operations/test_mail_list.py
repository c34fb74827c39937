def test_listing_mail_signs_no_receipt(alice, bob):
    sent = alice.send("bob", subject="Plan", text="Ready?")
    assert bob.subjects() == ["Plan"]
    assert alice.delivery(sent).state == "DELIVERY_PENDING"
