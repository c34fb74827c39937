"""The recipient's side: collecting mail, and waking the agent for it."""
