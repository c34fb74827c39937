"""A host's permission prompts, put to the owner and answered back."""
