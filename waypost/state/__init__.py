"""What each tab shows and does. State reaches data only through the service."""
