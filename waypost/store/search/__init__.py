"""What both engines share of the search index: words, queries, and what an index must do."""
