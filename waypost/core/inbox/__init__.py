"""A person's inbox: its views, their conversations, and marking and archiving them."""
