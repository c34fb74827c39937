"""Commands that open the store itself."""
