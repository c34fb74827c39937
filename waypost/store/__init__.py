"""Tables, engines, the writer and the blob store. Whatever differs between engines stays in here."""
