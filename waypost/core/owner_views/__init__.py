"""The owner's reads. None signs a receipt or moves a checkpoint."""
