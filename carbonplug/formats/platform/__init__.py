"""SimGrid platforms, and the lists of nodes that they can be made from."""
