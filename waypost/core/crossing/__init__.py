"""What mail means across a link. Each server keeps its own copy, and tells the other what its own Actors did."""
