"""People who sign in with their own names: their roles, their passwords, and how they join and leave a Space."""
