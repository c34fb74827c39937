"""The dashboard's pages. Every module here is imported when the app starts."""
