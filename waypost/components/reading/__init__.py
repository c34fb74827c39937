"""The parts that show a conversation, and clear it away."""
