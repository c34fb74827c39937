"""OAuth: from a client's registration, through the owner's consent, to an ordinary token."""
